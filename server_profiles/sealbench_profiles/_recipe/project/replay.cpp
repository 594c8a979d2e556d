// Reads stored replies through a model, and reports what its sampler offered at each token.
//
// It takes llama-server's flags, and uses that server's own code for the prompt, the sampler
// and the parser. Each line of input is {"request", "tokens"}, and gets one line of output.
// It judges nothing: docs/replay.md says what sealbench makes of the figures.
#include "arg.h"
#include "sampling.cpp"  // its header hides the sampler's parts
#include "server-common.h"
#include "server-schema.h"
#include "server-task.h"

#include <iostream>

namespace {

constexpr int OUTPUTS = 128;  // positions whose logits are held at a time
constexpr float NEGLIGIBLE = 1e-4f;

// The draws from `low` to `high` choose the token. It lies `gap` below the top logit.
struct Offer {
    double low = 1, high = 1, gap = 0;
};

bool is_step(const llama_sampler * step, const char * name) {
    return std::string(llama_sampler_name(step)).find(name) != std::string::npos;
}

bool fits_grammar(common_sampler & sampler, llama_token token) {
    llama_token_data one = {token, 1, 0};
    llama_token_data_array array = {&one, 1, -1, false};
    llama_sampler_apply(sampler.grmr, &array);
    return one.logit != -INFINITY;
}

// Runs the chain, which leaves in `cur_p` the candidates in the order that a draw walks them.
Offer offer(common_sampler & sampler, llama_context * context, int row, llama_token token,
            bool constrained) {
    Offer found;
    auto & left = sampler.cur_p;
    sampler.set_logits(context, row);
    llama_sampler_apply(sampler.rbudget, &left);
    if (constrained) llama_sampler_apply(sampler.grmr, &left);
    for (int number = 0; number < llama_sampler_chain_n(sampler.chain); number++) {
        auto * step = llama_sampler_chain_get(sampler.chain, number);
        if (is_step(step, "top-k")) {  // penalties are applied, and none is cut or moved yet
            float top = -INFINITY;
            for (const auto & each : sampler.cur) top = std::max(top, each.logit);
            found.gap = top - sampler.cur[token].logit;
        }
        llama_sampler_apply(step, &left);
    }
    double after = 0;  // summed from the end, so that a rare token keeps its digits
    for (size_t place = left.size; place-- > 0; after += left.data[place].p) {
        if (left.data[place].id == token && left.data[place].p > 0) {
            found.high = 1 - after;
            found.low = found.high - left.data[place].p;
            break;
        }
    }
    return found;
}

// The draws that land on a candidate that the grammar forbids. The server then draws again.
std::vector<double> forbidden_draws(common_sampler & sampler) {
    std::vector<double> bounds;
    double low = 0;
    for (size_t place = 0; place < sampler.cur_p.size; low += sampler.cur_p.data[place++].p) {
        const auto & each = sampler.cur_p.data[place];
        if (each.p > NEGLIGIBLE && !fits_grammar(sampler, each.id)) {
            bounds.insert(bounds.end(), {low, low + each.p});
        }
    }
    return bounds;
}

// One token's figures, or null if no arithmetic could have chosen it.
json position(common_sampler & sampler, llama_context * context, int row, llama_token token) {
    const bool has_grammar = grammar_should_apply(&sampler);
    if (has_grammar && !fits_grammar(sampler, token)) return nullptr;
    const Offer first = offer(sampler, context, row, token, false);
    if (!std::isfinite(first.gap)) return nullptr;
    json figures = {{"low", first.low}, {"high", first.high}, {"gap", first.gap}};
    if (has_grammar) {
        const auto forbidden = forbidden_draws(sampler);
        const bool differs = !forbidden.empty() || first.low == first.high;
        const Offer again = differs ? offer(sampler, context, row, token, true) : first;
        figures["gap"] = again.gap;
        figures["forbidden"] = forbidden;
        figures["again"] = json::array({again.low, again.high});
    }
    return figures;
}

class Reader {
  public:
    Reader(common_params & params, llama_context * context)
        : params(params), context(context), model(llama_get_model(context)),
          vocab(llama_model_get_vocab(model)), batch(context) {
        chat.tmpls = common_chat_templates_init(model, params.chat_template);
        chat.use_jinja = params.use_jinja;
        chat.prefill_assistant = params.prefill_assistant;
        chat.reasoning_format = params.reasoning_format;
        chat.chat_template_kwargs = params.default_template_kwargs;
        chat.enable_thinking = params.enable_reasoning != 0 &&
                               common_chat_templates_support_enable_thinking(chat.tmpls.get());
        chat.reasoning_budget = params.sampling.reasoning_budget_tokens;
        chat.reasoning_budget_message = params.sampling.reasoning_budget_message;
    }

    json read(json request, const llama_tokens & tokens) {
        std::vector<raw_buffer> no_files;
        const json fields = oaicompat_chat_params_parse(request, chat, no_files);
        task_params task = server_schema::eval_llama_cmpl_schema(
            vocab, params, params.sampling.logit_bias_eog, fields);
        auto & sampling = task.sampling;
        if (sampling.mirostat || sampling.xtc_probability > 0 ||
            sampling.samplers != common_params_sampling().samplers) {
            throw std::invalid_argument("the model's file asks for an unusual sampler");
        }
        const llama_tokens prompt = tokenize_mixed(vocab, fields.at("prompt"), true, true);
        const int room = params.n_ctx - int(prompt.size());
        const int cap = task.n_predict < 0 ? params.n_predict : task.n_predict;
        const size_t limit = std::max(0, cap < 0 ? room : std::min(cap, room));

        common_sampler_ptr sampler(common_sampler_init(model, sampling));
        for (const llama_token token : prompt) common_sampler_accept(sampler.get(), token, false);
        json positions = json::array();
        server_task_result_cmpl_final result{};
        read_prompt(prompt);
        llama_tokens fed = {prompt.back()};
        for (const llama_token token : tokens) {
            if (token < 0 || token >= llama_vocab_n_tokens(vocab) || fed.size() > limit) break;
            fed.push_back(token);
        }
        for (size_t at = 0; at + 1 < fed.size() && result.stop == STOP_TYPE_NONE; at++) {
            if (at % OUTPUTS == 0) {
                decode(&fed[at], std::min<size_t>(OUTPUTS, fed.size() - 1 - at), true);
            }
            const llama_token token = fed[at + 1];
            json figures = position(*sampler, context, at % OUTPUTS, token);
            if (figures.is_null()) break;
            common_sampler_accept(sampler.get(), token, true);
            figures["at"] = result.content.size();
            positions.push_back(figures);
            spell(result, token, task, at + 1 >= limit);
        }
        const bool ordered = sampling.top_k > 0 || sampling.top_p < 1;
        json answer = {{"positions", positions}, {"text", result.content}, {"ordered", ordered},
                       {"temperature", sampling.temp}, {"min_p", sampling.min_p}};
        if (result.stop != STOP_TYPE_NONE) answer["completion"] = parsed(result, task);
        return answer;
    }

  private:
    common_params & params;
    llama_context * context;
    const llama_model * model;
    const llama_vocab * vocab;
    common_batch batch;
    server_chat_params chat{};
    llama_tokens cached;

    // Reads all but the last token. What the previous prompt began with is kept.
    void read_prompt(const llama_tokens & prompt) {
        const auto last = prompt.end() - 1;
        size_t kept = std::mismatch(prompt.begin(), last, cached.begin(), cached.end()).first -
                      prompt.begin();
        auto * memory = llama_get_memory(context);
        // A sliding window or a recurrent state cannot go back.
        if (llama_memory_seq_pos_min(memory, 0) != 0 || !llama_memory_seq_rm(memory, 0, kept, -1)) {
            llama_memory_clear(memory, true);
            kept = 0;
        }
        cached.resize(kept);
        for (size_t at = kept; at + 1 < prompt.size(); at += params.n_batch) {
            decode(&prompt[at], std::min<size_t>(params.n_batch, prompt.size() - 1 - at), false);
        }
    }

    void decode(const llama_token * tokens, size_t count, bool with_logits) {
        batch.clear();
        for (size_t at = 0; at < count; at++) {
            batch.add(tokens[at], cached.size(), 0, with_logits);
            cached.push_back(tokens[at]);
        }
        if (llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch.get())) {
            llama_memory_clear(llama_get_memory(context), true);
            throw std::runtime_error("the model could not read it, for lack of context or memory");
        }
    }

    // Adds the token's text, and notes whether the server would have stopped there.
    void spell(server_task_result_cmpl_final & result, llama_token token, const task_params & task,
               bool at_limit) {
        const std::string piece =
            common_token_to_piece(vocab, token, task.sampling.preserved_tokens.count(token));
        auto & text = result.content += piece;
        for (const auto & word : task.antiprompt) {
            const size_t from = text.size() - std::min(text.size(), word.size() + piece.size());
            if (const size_t found = text.find(word, from); found != std::string::npos) {
                text.erase(found);
                result.stop = STOP_TYPE_WORD;
            }
        }
        if (llama_vocab_is_eog(vocab, token)) result.stop = STOP_TYPE_EOS;
        if (at_limit && result.stop == STOP_TYPE_NONE) result.stop = STOP_TYPE_LIMIT;
    }

    static json parsed(server_task_result_cmpl_final & result, const task_params & task) {
        task_result_state state(task.chat_parser_params);
        try {
            result.update(state);
        } catch (const std::exception &) {
            return nullptr;  // the server would have answered with an error
        }
        return result.to_json_oaicompat_chat();
    }
};

}  // namespace

int main(int argc, char ** argv) {
    common_params params;
    common_init();
    if (!common_params_parse(argc, argv, params, LLAMA_EXAMPLE_SERVER)) return 1;
    params.n_outputs_max = params.n_outputs_max_per_seq = OUTPUTS;
    params.warmup = false;
    llama_backend_init();
    const auto loaded = common_init_from_params(params);
    if (!loaded->context()) return 1;
    // The server rounds its context up, and keeps it within what the model was trained on.
    params.n_ctx = std::min<int>(llama_n_ctx(loaded->context()),
                                 llama_model_n_ctx_train(loaded->model()));
    Reader reader(params, loaded->context());
    for (std::string line; std::getline(std::cin, line);) {
        json answer;
        try {
            const json job = json::parse(line);
            answer = reader.read(job.at("request"), job.at("tokens").get<llama_tokens>());
        } catch (const std::exception & error) {
            answer = {{"error", error.what()}};
        }
        std::cout << safe_json_to_str(answer) << std::endl;
    }
}
