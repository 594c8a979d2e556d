// PUT <queue> <text> | LEASE <queue> | DONE <lease> | RETURN <lease> | PEEK <queue> <first> <count>
// MOVE <from> <to> <count> | COPY <from> <to> <count> | MERGE <from> <to> | DROP <queue> | STATS
#include "broker.h"

static std::string execute(Broker& broker, std::string_view rest) {
    std::string_view verb = next_word(rest);
    if (verb == "STATS") return broker.stats();
    if (verb == "DONE" || verb == "RETURN") return broker.settle(next_number(rest), verb != "DONE");
    std::string_view name = next_word(rest);
    if (verb == "PUT") return broker.put(name, rest);
    if (verb == "LEASE") return broker.lease(name);
    if (verb == "DROP") return broker.drop(name);
    if (verb == "MERGE") return broker.merge(name, next_word(rest));
    if (verb == "PEEK") {
        size_t first = next_number(rest);
        return broker.peek(name, first, next_number(rest));
    }
    if (verb == "MOVE" || verb == "COPY") {
        std::string_view to = next_word(rest);
        return broker.transfer(name, to, next_number(rest), verb == "COPY");
    }
    return "ERR unknown command";
}

int main() {
    Broker broker;
    char buffer[512];
    while (std::fgets(buffer, sizeof buffer, stdin)) {
        std::string_view line(buffer);
        while (!line.empty() && (line.back() == '\n' || line.back() == '\r')) line.remove_suffix(1);
        std::puts(execute(broker, line).c_str());
        std::fflush(stdout);
    }
}
