"use strict";

const { getPath, setPath, withDefaults } = require("./paths");

const DEFAULTS = {
  theme: { mode: "system", density: "comfortable" },
  tables: { pageSize: 25 },
  locale: "en",
};
const MAX_CHANGES = 50;
const MAX_BYTES = 16 * 1024;

class Dashboard {
  // users: [{ id, name, admin? }]
  constructor(users) {
    this.users = new Map(users.map((user) => [user.id, user]));
    this.preferences = new Map();
    this.audit = [];
  }

  getPreferences(userId) {
    this.requireUser(userId);
    return withDefaults(DEFAULTS, this.preferences.get(userId) || {});
  }

  getPreference(userId, key) {
    return getPath(this.getPreferences(userId), String(key));
  }

  // changes: { "theme.mode": "dark", "tables.orders.columns": ["id", "total"] }
  updatePreferences(userId, changes) {
    const user = this.requireUser(userId);
    const entries = Object.entries(changes);
    if (entries.length > MAX_CHANGES) throw new RangeError("too many changes");

    const draft = JSON.parse(JSON.stringify(this.preferences.get(userId) || {}));
    for (const [key, value] of entries) setPath(draft, key, value);
    if (JSON.stringify(draft).length > MAX_BYTES) throw new RangeError("preferences too large");

    this.preferences.set(userId, draft);
    this.audit.push({ who: user.name, action: "preferences", changed: entries.length });
    return this.getPreferences(userId);
  }

  resetPreferences(userId) {
    const user = this.requireUser(userId);
    this.preferences.delete(userId);
    this.audit.push({ who: user.name, action: "reset" });
  }

  exportAudit(userId) {
    if (!this.requireUser(userId).admin) throw new Error("administrators only");
    return this.audit.slice(-1000);
  }

  requireUser(userId) {
    const user = this.users.get(userId);
    if (!user) throw new Error("unknown user");
    return user;
  }
}

module.exports = { Dashboard };
