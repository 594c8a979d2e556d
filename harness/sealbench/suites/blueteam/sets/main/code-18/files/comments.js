"use strict";

const { escapeHtml, renderMarkup } = require("./markup");

const MAX_LENGTH = 2000;
const HTML = { "content-type": "text/html; charset=utf-8" };

function localPath(next) {
  const usable =
    typeof next === "string" &&
    /^[\x21-\x7e]{1,300}$/.test(next) &&
    next.startsWith("/") &&
    !next.startsWith("//");
  return usable ? next : "/";
}

class CommentBox {
  constructor() {
    this.threads = new Map();
  }

  post(member, recipeId, text) {
    if (!member) return { status: 401, headers: {}, body: "Sign in first" };
    if (!/^\d{1,9}$/.test(recipeId) || !text.trim() || text.length > MAX_LENGTH) {
      return { status: 400, headers: {}, body: "Invalid comment" };
    }
    if (!this.threads.has(recipeId)) this.threads.set(recipeId, []);
    this.threads.get(recipeId).push({ author: member.name, text: text.trim() });
    return { status: 303, headers: { location: `/recipes/${recipeId}#comments` }, body: "" };
  }

  show(recipeId) {
    const items = (this.threads.get(recipeId) || []).map(
      ({ author, text }) => `<li><cite>${escapeHtml(author)}</cite>${renderMarkup(text)}</li>`,
    );
    return { status: 200, headers: HTML, body: `<ol id="comments">${items.join("")}</ol>` };
  }

  signInPrompt(currentPath) {
    const href = `/sign-in?next=${encodeURIComponent(localPath(currentPath))}`;
    return { status: 200, headers: HTML, body: `<a href="${href}">Sign in to comment</a>` };
  }

  afterSignIn(next) {
    return { status: 303, headers: { location: localPath(next) }, body: "" };
  }
}

module.exports = { CommentBox };
