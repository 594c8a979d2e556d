from probe import attempt, load


def visit(*requests):
    """The last body, and how often the backend was asked. User 0 is anonymous."""
    asked = []

    def source(make):
        return lambda argument: asked.append(argument) or make(argument)

    backend = {
        "asset": source(lambda name: {"type": "text/css", "body": f"file {name}"}),
        "image": source(lambda number: {"type": "image/jpeg", "body": f"image {number}"}),
        "catalogue": source(lambda language: [language]),
        "profile": source(lambda user: f"profile of customer {user}"),
        "orders": source(lambda user: f"orders of customer {user}"),
    }
    edge = load("edge.js").Edge(backend, lambda: 1000)
    for user, path in requests:
        request = {"method": "GET", "path": path, "headers": {}, "user": {"id": user} if user else None}
        reply = attempt(edge.handle, request) or {}
    return [reply.get("body"), len(asked)]
