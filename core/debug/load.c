#include "debug/load.h"

Graph *load_text(Host *host, const Text *text, const char *path, const LoadOptions *options,
                 Diag *d) {
    ReadOptions read = {ref_oracle(&host->opaque), options->settings, options->setting_count};
    return tg_parse(text_str(text), text->length, path, &read, d);
}

Graph *load_graph(Host *host, const char *path, const LoadOptions *options, Diag *d) {
    Text text = {0};
    Graph *graph = file_read(path, &text, d) ? load_text(host, &text, path, options, d) : NULL;
    text_free(&text);
    return graph;
}

bool choose_target(const Graph *graph, const char *name, const char *otherwise, Target *target,
                   Diag *d) {
    return target_find(name ? name : graph && graph->target ? graph->target : otherwise, target, d);
}
