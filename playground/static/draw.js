// Brings the page up to date with new HTML. Elements that stay are kept, and with them focus, carets and scrolling.

export function draw(page, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const focused = document.activeElement;
  const around = [];
  for (let each = focused; page.contains(each); each = each.parentElement) around.push(each);
  drawChildren(page, template.content);
  if (around.length && !focused.isConnected) {
    // Its control has gone, as Stop does, so the nearest one takes the keyboard.
    const nearby = around.filter((each) => each.isConnected).map((each) => each.querySelector(".primary, button"));
    (document.getElementById(focused.id) ?? nearby.find(Boolean))?.focus({ preventScroll: true });
  }
}

function drawChildren(parent, wanted) {
  const unused = [...parent.childNodes];
  const pairs = [...wanted.childNodes].map((next) => {
    const index = unused.findIndex((each) => each.nodeName === next.nodeName && each.id === next.id);
    return [index < 0 ? null : unused.splice(index, 1)[0], next];
  });
  for (const node of unused) node.remove();
  // Moving an element would take its focus, so only text and new elements are put in place.
  let previous = null;
  for (const [kept, next] of pairs) {
    const node = kept ?? next;
    if (!(kept instanceof Element && follows(kept, previous))) {
      const place = previous ? previous.nextSibling : parent.firstChild;
      if (place !== node) parent.insertBefore(node, place);
    }
    if (kept) drawNode(kept, next);
    previous = node;
  }
}

function follows(node, previous) {
  return !previous || previous.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
}

function drawNode(node, wanted) {
  if (!(node instanceof Element)) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  const value = wanted.value;
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (!node.matches("textarea")) drawChildren(node, wanted);
  if (node.matches("textarea, select, input:not([type=file])") && node.value !== value) node.value = value;
}
