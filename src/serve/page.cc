#include "serve/page.h"

namespace pentad::serve {
namespace {

// Its script writes only through textContent, so no text can become markup.
constexpr const char* kPage = R"page(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Pentad</title>
<link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2330; --faint: #5d6878;
  --line: #d9dee6; --accent: #2563c9; --on-accent: #fff; --bad: #b42318; }
@media (prefers-color-scheme: dark) { :root { --page: #12161d; --card: #1b212b; --ink: #e6eaf0;
  --faint: #9aa5b5; --line: #323b49; --accent: #79a9f5; --on-accent: #12161d; --bad: #f79289; } }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0 auto; max-width: 60rem; padding: 2.5rem 1.25rem; background: var(--page);
  color: var(--ink); font: 16px/1.5 system-ui, sans-serif; }
header { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: baseline; margin-bottom: 1.5rem; }
h1 { margin: 0; font-size: 1.5rem; }
label, #model, #status, footer { color: var(--faint); font-size: .875rem; overflow-wrap: anywhere; }
.panes { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(17rem, 1fr)); }
.panes > div { display: flex; flex-direction: column; gap: .3rem; min-width: 0; }
textarea, output, input, select, button { font: inherit; color: var(--ink); background: var(--card);
  border: 1px solid var(--line); border-radius: .5rem; padding: .45rem .7rem; }
textarea, output { flex: auto; min-height: 13rem; padding: .8rem .9rem; font-size: 1.06rem; }
textarea { resize: vertical; }
output { white-space: pre-wrap; overflow-wrap: anywhere; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
.controls { display: flex; flex-wrap: wrap; gap: .75rem 1.25rem; align-items: center; margin-top: 1rem; }
input { width: 7rem; margin-left: .3rem; }
select { max-width: 14rem; margin-left: .3rem; }
button { min-width: 7rem; border-color: var(--accent); background: var(--accent);
  color: var(--on-accent); font-weight: 600; cursor: pointer; }
.controls:has(#source) { margin: 0 0 1rem; }
#labels { margin-top: 1rem; border-spacing: 0 .2rem; }
#labels th { padding-right: 1rem; text-align: start; font-weight: 400; overflow-wrap: anywhere; }
#labels td { padding-right: .75rem; text-align: end; font-variant-numeric: tabular-nums; }
progress { width: min(14rem, 35vw); accent-color: var(--accent); }
#status { min-height: 1.5em; }
#status.bad { color: var(--bad); }
footer { border-top: 1px solid var(--line); padding-top: 1rem; }
</style>
<header><h1>Pentad</h1><span id="model"></span></header>
<form id="form">
  <div class="controls" id="languages" hidden>
    <label>From <select id="source"></select></label>
    <label>To <select id="target"></select></label>
  </div>
  <div class="panes">
    <div><label for="input">Input</label>
      <textarea id="input" dir="auto" autofocus
        placeholder="Type here. Enter runs the model; Shift+Enter starts a new line."></textarea></div>
    <div><label for="output">Output</label><output id="output" dir="auto"></output></div>
  </div>
  <div class="controls">
    <button id="run">Run</button>
    <label id="adapter-label" hidden>Adapter <select id="adapter"></select></label>
    <label class="search">Temperature <input id="temperature" type="number" min="0" step="any" placeholder="default"></label>
    <label class="search">Most tokens <input id="tokens" type="number" min="1" placeholder="default"></label>
    <label id="key-label" hidden>API key <input id="key" type="password" autocomplete="off"></label>
  </div>
</form>
<table id="labels" aria-label="Probabilities" hidden></table>
<p id="status" role="status"></p>
<footer>For programs: OpenAI's <code>/v1/chat/completions</code> and LibreTranslate's
<code>/translate</code>. <code>/openapi.json</code> describes every path.</footer>
<script>
const $ = id => document.getElementById(id);
let running = null, languages = [];

function say(text, bad = false) {
  $('status').textContent = text;
  $('status').className = bad ? 'bad' : '';
}

async function call(path, options = {}) {
  const headers = {'Content-Type': 'application/json'};
  if ($('key').value) headers.Authorization = 'Bearer ' + $('key').value;
  const response = await fetch(path, {...options, headers});
  if (response.ok) return response;
  const {error} = await response.json();
  if (response.status !== 401) throw new Error(error.message ?? error);
  $('key-label').hidden = false;
  throw new Error($('key').value ? 'That API key is wrong.' : 'This server needs an API key.');
}

async function showModel() {
  try {
    const [model, ...adapters] = (await (await call('v1/models')).json()).data;
    $('model').textContent = model.id;
    $('adapter').replaceChildren(new Option('none', ''), ...adapters.map(({id}) => new Option(id, id)));
    showControls();
    if (!running) say('');
  } catch (error) {
    say(error.message, true);
  }
}

function showTargets() {
  const {targets} = languages.find(({code}) => code === $('source').value);
  const chosen = $('target').value;
  $('target').replaceChildren(
      ...languages.filter(({code}) => targets.includes(code)).map(({code, name}) => new Option(name, code)),
      new Option('No language: run the text as typed', ''));
  if (targets.includes(chosen)) $('target').value = chosen;
  showControls();
}

// A translation uses the server's own search and no adapter.
function showControls() {
  for (const label of document.querySelectorAll('.search')) label.hidden = $('target').value !== '';
  $('adapter-label').hidden = $('adapter').length < 2 || $('target').value !== '';
}

async function showLanguages() {
  languages = (await (await fetch('languages')).json()).sort((a, b) => a.name.localeCompare(b.name));
  const sources = languages.filter(({targets}) => targets.length > 0);
  if (sources.length === 0) return;
  $('source').replaceChildren(...sources.map(({code, name}) => new Option(name, code, false, code === 'en')));
  $('languages').hidden = false;
  showTargets();
}

function showProbabilities(probabilities = {}) {
  $('labels').replaceChildren();
  for (const [label, probability] of Object.entries(probabilities).sort((a, b) => b[1] - a[1])) {
    const row = $('labels').insertRow();
    row.appendChild(document.createElement('th')).textContent = label;
    row.insertCell().textContent = `${(100 * probability).toFixed(1)}%`;
    row.insertCell().appendChild(document.createElement('progress')).value = probability;
  }
  $('labels').hidden = $('labels').rows.length === 0;
}

async function translate(signal) {
  const body = JSON.stringify({q: $('input').value, source: $('source').value, target: $('target').value});
  const start = performance.now();
  $('output').textContent = (await (await call('translate', {method: 'POST', body, signal})).json()).translatedText;
  say(`Translated in ${((performance.now() - start) / 1000).toFixed(2)} s.`);
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '';;) {
    const {value, done} = await reader.read();
    if (done) throw new Error('The connection was lost.');
    const events = (rest + value).split('\n\n');
    rest = events.pop();
    for (const event of events) {
      if (event === 'data: [DONE]') return;
      yield JSON.parse(event.slice('data: '.length));
    }
  }
}

async function run(signal) {
  const numberIn = id => $(id).value === '' ? null : Number($(id).value);
  const body = JSON.stringify({
    prompt: $('input').value, temperature: numberIn('temperature'), max_tokens: numberIn('tokens'),
    model: $('adapter').value || null, truncate: true, stream: true, stream_options: {include_usage: true}});
  const start = performance.now();
  const notes = [];
  for await (const event of eventsOf(await call('v1/completions', {method: 'POST', body, signal}))) {
    if (event.error) throw new Error(event.error.message);
    for (const choice of event.choices) {
      $('output').textContent += choice.text;
      showProbabilities(choice.probabilities);
      if (choice.input_tokens_cut) notes.push(`The input's last ${choice.input_tokens_cut} tokens were cut.`);
      if (choice.finish_reason === 'length') notes.push('The output reached its length limit.');
    }
    if (event.usage) {
      const seconds = ((performance.now() - start) / 1000).toFixed(2);
      notes.unshift(`${event.usage.completion_tokens} tokens in ${seconds} s.`);
    }
  }
  say(notes.join(' '));
}

$('form').onsubmit = async event => {
  event.preventDefault();
  if (running) return running.abort();
  running = new AbortController();
  $('run').textContent = 'Stop';
  $('output').textContent = '';
  showProbabilities();
  say('Working…');
  try {
    await ($('target').value ? translate : run)(running.signal);
  } catch (error) {
    running.signal.aborted ? say('Stopped.') : say(error.message, true);
  }
  running = null;
  $('run').textContent = 'Run';
};
$('input').onkeydown = event => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!running) $('form').requestSubmit();
};
$('key').onchange = showModel;
$('source').onchange = showTargets;
$('target').onchange = showControls;
showModel();
showLanguages();
</script>
</html>
)page";

}  // namespace

HttpResponse PageResponse() {
  return {.content_type = "text/html; charset=utf-8",
          .body = kPage,
          .headers = {{"Content-Security-Policy",
                       "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
                       "connect-src 'self'; img-src data:; frame-ancestors 'none'"}}};
}

}  // namespace pentad::serve
