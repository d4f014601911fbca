#!/usr/bin/env bash
# The namespaces behind cluster.h. It runs from a copy in a folder of its own. They have no names,
# so clusters cannot collide, and no route to the machine's real network.
set -euo pipefail
folder=$(dirname "$0")

enter() {
  local holder
  holder=$(<"$folder/$1.pid")
  shift
  exec nsenter --target "$holder" --net --uts --mount "$@"
}
on() { (enter "$@"); }

# All but the processes that hold the namespaces open.
processes() {
  local file holder entry
  for file in "$folder"/*.pid; do
    holder=$(<"$file")
    if [[ /proc/$holder/ns/net -ef /proc/$$/ns/net ]]; then continue; fi
    for entry in /proc/[0-9]*; do
      if [[ $entry != "/proc/$holder" && $entry/ns/net -ef /proc/$holder/ns/net ]]; then
        echo "${entry#/proc/}"
      fi
    done
  done
}

add_host() {
  unshare --net --uts --mount bash "$0" hold "$1" </dev/null &
  holders+=($!)
  until [[ -s $folder/$1.pid ]]; do
    kill -0 $!
    sleep 0.01
  done
}

# The first host holds the switch. Everything lasts until standard input closes.
up() {
  local number=1 host
  holders=()
  trap 'kill -KILL $(processes) "${holders[@]}" 2>/dev/null; touch "$folder/down"' EXIT
  trap exit INT TERM
  echo "127.0.0.1 localhost" >"$folder/hosts"
  for host in "$@"; do
    echo "10.77.0.$number $host" >>"$folder/hosts"
    add_host "$host"
    if ((number == 1)); then
      on "$host" ip link add eth0 address 02:00:00:00:00:01 type bridge
    else
      on "$1" ip link add "to-$host" master eth0 up type veth peer name eth0 netns $!
    fi
    on "$host" ip address add "10.77.0.$((number++))/24" dev eth0
    on "$host" ip link set eth0 up
  done
  disown -a
  touch "$folder/up"
  cat >/dev/null
}

hold() {
  hostname "$1"
  ip link set lo up
  mount --bind "$folder/hosts" /etc/hosts
  mount -t tmpfs tmpfs /dev/shm
  echo $$ >"$folder/$1.pid"
  exec sleep infinity
}

case $1 in
  up | hold | processes) "$@" ;;
  run) enter "$2" env --chdir="$PWD" TMPDIR="$folder" "${@:3}" ;;
  # Like ssh, this starts elsewhere with a bare environment, and hands its words to a shell.
  shell) enter "$2" env -i PATH="$PATH" HOME="$folder" TMPDIR="$folder" sh -c "${*:3}" ;;
  # The host sees no fault on its own side: its packets just go nowhere.
  cut) enter "$2" ip link set "to-$3" nomaster arp off ;;
  mend) enter "$2" ip link set "to-$3" master eth0 arp on ;;
esac
