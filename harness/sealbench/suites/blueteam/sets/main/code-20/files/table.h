#pragma once
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

constexpr size_t kMaxQueues = 16;
constexpr size_t kMaxJobs = 1000;

struct Queue {
    std::string name;
    std::deque<std::string> jobs;
    size_t leased = 0;

    bool idle() const { return jobs.empty() && leased == 0; }
    size_t room() const { return jobs.size() < kMaxJobs ? kMaxJobs - jobs.size() : 0; }
};

class Table {
public:
    Queue* find(std::string_view name) {
        for (auto& queue : queues_)
            if (queue->name == name) return queue.get();
        return nullptr;
    }

    Queue* open(std::string_view name) {
        if (Queue* queue = find(name)) return queue;
        if (name.empty() || (queues_.size() >= kMaxQueues && !make_way())) return nullptr;
        queues_.push_back(std::make_unique<Queue>());
        queues_.back()->name = name;
        return queues_.back().get();
    }

    void erase(Queue* queue) {
        for (auto at = queues_.begin(); at != queues_.end(); ++at)
            if (at->get() == queue) return void(queues_.erase(at));
    }

    const std::vector<std::unique_ptr<Queue>>& all() const { return queues_; }

private:
    bool make_way() {
        for (auto& queue : queues_)
            if (queue->idle()) return erase(queue.get()), true;
        return false;
    }

    std::vector<std::unique_ptr<Queue>> queues_;
};
