"use strict";

const { fill, html, overlay, raw } = require("./templating");

const THEME = {
  colours: { page: "#ffffff", text: "#1c1c1c", button: "#0a58ca" },
  layout: { width: 560, radius: 6 },
};

function colour(value, fallback) {
  return /^#[0-9a-f]{6}$/i.test(value) ? value : fallback;
}

function pixels(value, low, high) {
  return `${Math.min(Math.max(Math.round(value) || low, low), high)}px`;
}

function stylesheet({ colours, layout }) {
  const [page, text, button] = ["page", "text", "button"].map((name) =>
    colour(colours[name], THEME.colours[name]),
  );
  return raw(
    `body{background:${page};color:${text};max-width:${pixels(layout.width, 320, 900)}}` +
      `a{background:${button};border-radius:${pixels(layout.radius, 0, 24)}}`,
  );
}

function secureLink(text) {
  try {
    const url = new URL(text);
    return url.protocol === "https:" ? url.href : null;
  } catch {
    return null;
  }
}

// event: { title, message, link, theme }; the wording may hold {{guest.name}} and the like.
function renderInvitation(event, guest) {
  const values = { guest, event: { title: event.title } };
  const title = fill(event.title, values);
  const paragraphs = fill(event.message, values)
    .split(/\n{2,}/)
    .map((paragraph) => html`<p>${paragraph}</p>`);
  const link = secureLink(event.link);
  const button = link ? html`<a href="${link}" rel="noopener noreferrer">Reply</a>` : "";

  return String(html`<!doctype html>
<meta charset="utf-8">
<title>${title}</title>
<style>${stylesheet(overlay(THEME, event.theme))}</style>
<h1>${title}</h1>
${raw(paragraphs.join("\n"))}
${button}`);
}

module.exports = { renderInvitation };
