// The browser keeps the page's state, and the events that the server has not seen yet. It knows what neither means.
// Both are stored at every change, so they outlive a reload, a lost connection and a restart of the server.

import { draw } from "./draw.js";

const POLL_MILLISECONDS = 250;
const RETRY_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 1000;
const TIMEOUT_MILLISECONDS = 120_000;
const UNREACHABLE = [502, 503, 504]; // as a proxy answers for a server that is down
const STORED = `hf-sedd-page:${location.pathname}`;
const VISITOR = "hf-sedd-visitor";

const page = document.getElementById("page");
const notice = document.getElementById("notice");
const visitor = recall("localStorage", VISITOR) ?? newId();
// A tab has its own state. A new tab starts from the one that changed last.
let { state = null, events = [] } = JSON.parse(recall("sessionStorage", STORED) ?? recall("localStorage", STORED) ?? "{}");
let sent = null; // the events that are on their way
let wanted = {}; // what to focus and reveal at the next drawing
let uploads = 0;
let timer;

function recall(storage, key) {
  try {
    return window[storage].getItem(key);
  } catch {
    return null;
  }
}

function keep(storage, key, value) {
  try {
    window[storage].setItem(key, value);
  } catch {} // it is full or switched off, and the page works on without it
}

function store() {
  for (const storage of ["sessionStorage", "localStorage"]) keep(storage, STORED, JSON.stringify({ state, events }));
}

function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function add(action, on = "", value = "", id = newId()) {
  const last = events.at(-1);
  if (action === "edit" && last?.do === "edit" && last.on === on && !sent?.includes(last)) events.pop();
  events.push({ id, do: action, on, value: value.toWellFormed?.() ?? value });
  page.ariaBusy = "true";
  store();
  step();
}

async function step() {
  if (sent) return;
  clearTimeout(timer);
  sent = [...events];
  const slow = setTimeout(() => (notice.textContent ||= "Working…"), PATIENCE_MILLISECONDS);
  const reply = await request(JSON.stringify({ visitor, state, events: sent }));
  const taken = sent;
  clearTimeout(slow);
  sent = null;
  if (reply === "unreachable") {
    notice.textContent = "The server cannot be reached. What you typed is kept, and the page goes on when it is back.";
    timer = setTimeout(step, RETRY_MILLISECONDS);
  } else if (reply === "refused") {
    refuse(taken);
  } else {
    accept(reply, taken);
  }
}

async function request(body) {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("step", { method: "PUT", headers, body, signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
    if (UNREACHABLE.includes(response.status)) return "unreachable";
    return response.ok ? await response.json() : "refused";
  } catch {
    return "unreachable";
  }
}

function accept(reply, taken) {
  const hasChanged = taken.length || JSON.stringify(reply.state) !== JSON.stringify(state);
  state = reply.state;
  events = events.slice(taken.length);
  if (hasChanged) store();
  wanted = { focus: reply.focus || wanted.focus, reveal: reply.reveal || wanted.reveal };
  if (events.length) return step(); // the visitor has gone on, so this HTML is old already
  if (!uploads && !notice.dataset.stays) notice.textContent = "";
  draw(page, reply.html);
  document.getElementById(wanted.focus)?.focus({ preventScroll: true });
  document.getElementById(wanted.reveal)?.scrollIntoView({ block: "nearest" });
  wanted = {};
  page.ariaBusy = "false";
  if (reply.busy) timer = setTimeout(step, POLL_MILLISECONDS);
}

// Sending them again would fail again. The actions are given up first, and what was typed only if it is the cause.
function refuse(taken) {
  const actions = taken.filter((event) => event.do !== "edit");
  events = events.filter((event) => !(actions.length ? actions : taken).includes(event));
  store();
  notice.textContent = "The server could not do that. Its log says why.";
  notice.dataset.stays = "true";
  if (taken.length) step();
}

async function upload(input, file) {
  const megabytes = Number(document.body.dataset.megabytes);
  if (file.size > megabytes * 2 ** 20) return add("refuse_upload", input.id, `${file.name} is over ${megabytes} MB.`);
  const id = (input.latest = newId());
  markAsOld();
  uploads++;
  notice.textContent = `Sending ${file.name}…`;
  const address = `uploads/${id}?${new URLSearchParams({ name: file.name })}`;
  const response = await fetch(address, { method: "PUT", body: file }).catch(() => null);
  uploads--;
  if (input.latest !== id) return step();
  if (response?.ok) add(input.dataset.upload, "", file.name, id);
  else add("refuse_upload", input.id, `${file.name} did not reach the server. Choose it again.`);
}

function markAsOld() {
  for (const result of page.querySelectorAll(".result[data-follows]")) result.classList.add("old");
}

function markSelection(box) {
  const selected = box.value.slice(box.selectionStart, box.selectionEnd);
  box.setRangeText(selected.replace(/\S(.*\S)?/s, "[[$&]]"));
  box.focus();
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

async function copy(button, code) {
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // over plain HTTP, only the visitor can copy
  }
}

page.addEventListener("input", ({ target }) => {
  delete notice.dataset.stays;
  if (target.matches("[data-edit]")) {
    if (target.closest(".inputs")) markAsOld();
    add("edit", target.id, target.value);
  } else if (target.matches("select[data-do]")) {
    add(target.dataset.do, target.dataset.on, target.value);
  }
});

page.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-upload]") || !target.files.length) return;
  upload(target, target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});

page.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || event.detail === 2) return; // a double click's second would land on what the first brought up
  delete notice.dataset.stays;
  if (button.dataset.do) add(button.dataset.do, button.dataset.on, button.value);
  if (button.dataset.mark) markSelection(document.getElementById(button.dataset.mark));
  if (button.dataset.copy) copy(button, document.getElementById(button.dataset.copy));
});

page.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) page.querySelector(".primary")?.click();
});

keep("localStorage", VISITOR, visitor);
step();
