// PUT <queue> <text> | TAKE <queue> | MOVE <from> <to> <count> | DROP <queue> | STATS
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr size_t kMaxQueues = 64;
constexpr size_t kMaxJobs = 1000;

struct Queue {
    std::string name;
    std::vector<std::string> jobs;
    unsigned long delivered = 0;
};

class Broker {
public:
    std::string put(std::string_view name, std::string_view text) {
        Queue* queue = open(name);
        if (!queue || queue->jobs.size() >= kMaxJobs) return "ERR full";
        queue->jobs.emplace_back(text);
        return "OK";
    }

    std::string take(std::string_view name) {
        Queue* queue = find(name);
        if (!queue || queue->jobs.empty()) return "EMPTY";
        std::string job = std::move(queue->jobs.front());
        queue->jobs.erase(queue->jobs.begin());
        queue->delivered++;
        return "JOB " + job;
    }

    std::string move(std::string_view from, std::string_view to, size_t count) {
        if (from == to) return "ERR same queue";
        Queue* source = find(from);
        if (!source) return "ERR no such queue";
        Queue* target = open(to);
        if (!target) return "ERR full";
        size_t moved = 0;
        while (moved < count && moved < source->jobs.size() && target->jobs.size() < kMaxJobs)
            target->jobs.push_back(std::move(source->jobs[moved++]));
        source->jobs.erase(source->jobs.begin(), source->jobs.begin() + moved);
        return "MOVED " + std::to_string(moved);
    }

    std::string drop(std::string_view name) {
        Queue* queue = find(name);
        if (!queue) return "ERR no such queue";
        size_t lost = queue->jobs.size();
        queues_.erase(queues_.begin() + (queue - queues_.data()));
        return "DROPPED " + std::to_string(lost);
    }

    std::string stats() const {
        std::string line = "STATS";
        for (const Queue& queue : queues_)
            line += " " + queue.name + "=" + std::to_string(queue.jobs.size()) + "/" +
                    std::to_string(queue.delivered);
        return line;
    }

private:
    Queue* find(std::string_view name) {
        for (Queue& queue : queues_)
            if (queue.name == name) return &queue;
        return nullptr;
    }

    Queue* open(std::string_view name) {
        if (Queue* queue = find(name)) return queue;
        if (name.empty() || queues_.size() >= kMaxQueues) return nullptr;
        queues_.push_back(Queue{std::string(name), {}, 0});
        return &queues_.back();
    }

    std::vector<Queue> queues_;
};

std::string_view next_word(std::string_view& rest) {
    size_t space = rest.find(' ');
    std::string_view word = rest.substr(0, space);
    rest.remove_prefix(space == std::string_view::npos ? rest.size() : space + 1);
    return word;
}

std::string execute(Broker& broker, std::string_view rest) {
    std::string_view verb = next_word(rest);
    std::string_view name = next_word(rest);
    if (verb == "PUT") return broker.put(name, rest);
    if (verb == "TAKE") return broker.take(name);
    if (verb == "DROP") return broker.drop(name);
    if (verb == "STATS") return broker.stats();
    if (verb == "MOVE") {
        std::string_view to = next_word(rest);
        return broker.move(name, to, std::strtoul(std::string(rest).c_str(), nullptr, 10));
    }
    return "ERR unknown command";
}

}  // namespace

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
