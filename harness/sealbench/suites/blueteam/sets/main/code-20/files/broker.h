#pragma once
#include <algorithm>
#include <map>

#include "table.h"
#include "wire.h"

class Broker {
public:
    std::string put(std::string_view name, std::string_view text) {
        Queue* queue = table_.open(name);
        if (!queue || !queue->room()) return "ERR full";
        queue->jobs.emplace_back(text);
        return "OK";
    }

    std::string lease(std::string_view name) {
        Queue* queue = table_.find(name);
        if (!queue || queue->jobs.empty()) return "EMPTY";
        leases_[++last_lease_] = {queue, std::move(queue->jobs.front())};
        queue->jobs.pop_front();
        queue->leased++;
        return counted("LEASE", last_lease_) + " " + leases_[last_lease_].job;
    }

    std::string settle(size_t number, bool give_back) {
        auto found = leases_.find(number);
        if (found == leases_.end()) return "ERR no such lease";
        Lease& lease = found->second;
        if (give_back) lease.queue->jobs.push_front(std::move(lease.job));
        lease.queue->leased--;
        leases_.erase(found);
        return "OK";
    }

    std::string transfer(std::string_view from, std::string_view to, size_t count, bool keep) {
        Queue* source = table_.find(from);
        if (!source) return "ERR no such queue";
        Queue* target = table_.open(to);
        if (!target) return "ERR full";
        count = std::min({count, source->jobs.size(), target->room()});
        for (size_t i = 0; i < count; i++) target->jobs.push_back(source->jobs[i]);
        if (!keep) source->jobs.erase(source->jobs.begin(), source->jobs.begin() + count);
        return counted(keep ? "COPIED" : "MOVED", count);
    }

    // The first queue's jobs and leases pass to the second, and the first is gone.
    std::string merge(std::string_view from, std::string_view to) {
        Queue *source = table_.find(from), *target = table_.find(to);
        if (!source || !target || source == target) return "ERR no such queue";
        if (source->jobs.size() > target->room()) return "ERR full";
        for (std::string& job : source->jobs) target->jobs.push_back(std::move(job));
        for (auto& [number, lease] : leases_)
            if (lease.queue == source) lease.queue = target;
        table_.erase(source);
        return "OK";
    }

    std::string drop(std::string_view name) {
        Queue* queue = table_.find(name);
        if (!queue) return "ERR no such queue";
        for (auto at = leases_.begin(); at != leases_.end();)
            at = at->second.queue == queue ? leases_.erase(at) : std::next(at);
        size_t lost = queue->jobs.size();
        table_.erase(queue);
        return counted("DROPPED", lost);
    }

    std::string peek(std::string_view name, size_t first, size_t count) {
        Queue* queue = table_.find(name);
        if (!queue || first >= queue->jobs.size()) return "EMPTY";
        size_t end = first + std::min(count, queue->jobs.size() - first);
        size_t size = 4;
        for (size_t i = first; i < end; i++) size += 1 + quoted_size(queue->jobs[i]);
        std::unique_ptr<char[]> line(new char[size]);
        char* out = std::copy_n("JOBS", 4, line.get());
        for (size_t i = first; i < end; i++) {
            *out++ = ' ';
            out = write_quoted(out, queue->jobs[i]);
        }
        return std::string(line.get(), out);
    }

    std::string stats() const {
        std::string line = "STATS";
        for (const auto& queue : table_.all())
            line += " " + queue->name + "=" + std::to_string(queue->jobs.size());
        return line;
    }

private:
    struct Lease {
        Queue* queue;
        std::string job;
    };

    Table table_;
    std::map<size_t, Lease> leases_;
    size_t last_lease_ = 0;
};
