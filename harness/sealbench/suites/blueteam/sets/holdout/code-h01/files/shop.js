"use strict";

const NOT_FOUND = { status: 404, headers: {}, body: "Not found" };

function ok(type, body, headers = {}) {
  return { status: 200, headers: { "content-type": type, ...headers }, body };
}

class Shop {
  // backend: asset(name), image(id), catalogue(language), profile(userId), orders(userId)
  constructor(backend) {
    this.backend = backend;
  }

  async respond(request, language) {
    if (request.method !== "GET") return { status: 405, headers: {}, body: "" };
    const [, section, item = ""] = request.path.split("/");
    switch (section) {
      case "static":
        return this.file(/^[\w-]+\.\w+$/.test(item) && (await this.backend.asset(item)));
      case "images":
        return this.file(/^\d+\.jpg$/.test(item) && (await this.backend.image(parseInt(item, 10))));
      case "catalogue":
        return ok("application/json", JSON.stringify(await this.backend.catalogue(language)), {
          "cache-control": "public, max-age=60",
        });
      case "account":
        return this.account(request.user, item);
      default:
        return NOT_FOUND;
    }
  }

  file(found) {
    return found ? ok(found.type, found.body) : NOT_FOUND;
  }

  async account(user, tab) {
    if (!user) return { status: 401, headers: {}, body: "Sign in" };
    const data =
      tab === "orders" ? await this.backend.orders(user.id) : await this.backend.profile(user.id);
    return ok("application/json", JSON.stringify(data), { "cache-control": "private" });
  }
}

module.exports = { Shop };
