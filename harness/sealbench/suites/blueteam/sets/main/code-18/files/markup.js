"use strict";

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
// **bold**, [label](address) and [label](address | title)
const TOKEN = /\*\*([^*\n]{1,200})\*\*|\[([^\]\n]{1,200})\]\(([^\s)]{1,500})(?: \| ([^)\n]{1,100}))?\)/g;

function escapeHtml(text) {
  return text.replace(/[&<>"]/g, (character) => ENTITIES[character]);
}

function webAddress(text) {
  try {
    const url = new URL(text);
    return ["http:", "https:"].includes(url.protocol) ? url.href : null;
  } catch {
    return null;
  }
}

function link(label, address, title) {
  const href = webAddress(address);
  if (!href) return escapeHtml(label);
  const tooltip = title ? ` title='${escapeHtml(title)}'` : "";
  return `<a href="${escapeHtml(href)}"${tooltip} rel="nofollow ugc">${escapeHtml(label)}</a>`;
}

function renderLine(line) {
  let html = "";
  let position = 0;
  for (const match of line.matchAll(TOKEN)) {
    const [whole, bold, label, address, title] = match;
    html += escapeHtml(line.slice(position, match.index));
    html += bold ? `<b>${escapeHtml(bold)}</b>` : link(label, address, title);
    position = match.index + whole.length;
  }
  return html + escapeHtml(line.slice(position));
}

function renderMarkup(text) {
  return `<p>${text.split(/\r?\n/).map(renderLine).join("<br>")}</p>`;
}

module.exports = { escapeHtml, renderMarkup };
