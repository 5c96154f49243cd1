#include "client/tunectl/analysis/page.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/tunectl/analysis/curve.h"
#include "client/tunectl/analysis/figures.h"
#include "client/tunectl/analysis/html.h"
#include "client/tunectl/output.h"
#include "client/tunectl/terminal.h"
#include "core/alloc.h"

#define NAME_WIDTH 80
#define INDEX_NAME_WIDTH 48
#define MARKS " <span class=marks>%s</span>"
#define REASONS_SHOWN 50 // of each cause

// The policy is a second line of defence: even text that escaped as markup could do nothing.
static const char head[] = "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                           "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                           "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
                           "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                           "<title>gpu-tuned report</title>\n";

static const char style[] =
    ":root{color-scheme:light dark;--page:#fff;--ink:#1c2128;--dim:#5c6670;--line:#dde1e6;"
    "--panel:#f4f6f8;--mark:#6b9bc7;--winner:#0a9450;--baseline:#d9730d;--bad:#b3261e}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#14181d;--ink:#e3e7eb;--dim:#9aa5b0;"
    "--line:#323a43;--panel:#1e242b;--winner:#34c77b;--bad:#ff8a80}}\n"
    "body{max-width:1080px;margin:2em auto;padding:0 1em;font:15px/1.45 system-ui,sans-serif;"
    "background:var(--page);color:var(--ink);overflow-wrap:break-word}\n"
    "h1{font-size:1.1em;color:var(--dim)}h2{margin:1em 0 0}a{color:inherit}\n"
    "section{margin-top:2em;border-top:1px solid var(--line)}\n"
    "figure{margin:1.6em 0}figcaption,h3{font-size:1em;font-weight:600;margin-bottom:.5em}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}.scroll{overflow-x:auto}\n"
    "th{color:var(--dim);font-weight:400}.dim,.legend{color:var(--dim)}.bad{color:var(--bad)}\n"
    ".rows{width:100%}.rows th,.rows td{padding:.35em 1em .35em 0;text-align:left;"
    "border-bottom:1px solid var(--line)}.rows .n{text-align:right;white-space:nowrap}\n"
    ".marks{color:var(--bad);font-size:13px;border:1px solid;border-radius:.3em;padding:0 .4em;"
    "margin-left:.3em;white-space:nowrap;vertical-align:middle}.marks:empty{display:none}\n"
    ".lead{font-size:1.3em;margin:.8em 0 .4em}.lead b{color:var(--winner)}\n"
    ".bar{height:.8em;min-width:2px;background:var(--mark)}.rows .track{width:18%;min-width:4em}\n"
    ".bar.winner{background:var(--winner)}.bar.baseline{background:var(--baseline)}\n"
    ".columns{columns:420px;column-gap:2.5em}.columns figure{break-inside:avoid;margin:0 0 1.4em}\n"
    ".bars{width:100%;font-size:.85em;white-space:nowrap}.bars th{text-align:right}"
    ".bars td{padding:0 0 0 .6em;text-align:right}"
    ".bars td:nth-child(2){width:100%;text-align:left}\n"
    ".ranking{max-width:680px;font-size:1em}.ranking th{color:inherit}"
    ".ranking td.dim{text-align:left;font-size:.85em}.note{font-size:.85em;margin:.5em 0}"
    ".note:not(.bad){color:var(--dim)}\n"
    ".heat{font-size:13px;border-collapse:separate;border-spacing:2px;white-space:nowrap}"
    ".heat td{min-width:50px;height:26px;padding:0;text-align:center}"
    ".dense{font-size:10px}.dense td{min-width:27px}.heat .axis{color:inherit;font-weight:600}"
    ".heat th:first-child{text-align:right;padding-right:6px}.heat thead th{vertical-align:bottom}"
    ".turned thead span{writing-mode:vertical-rl;rotate:180deg}\n"
    ".s0{background:#fde725}.s1{background:#a0da39}.s2{background:#4ac16d}.s3{background:#1f918a}"
    ".s4{background:#2f6c8e}.s5{background:#414487}.s6{background:#440154}\n"
    ".s0,.s1,.s2{color:#000}.s3,.s4,.s5,.s6{color:#fff}"
    ".failed{background:var(--panel);color:var(--bad)}\n"
    "td.baseline,span.baseline{outline:3px solid var(--baseline);outline-offset:-1px}"
    "td.winner,span.winner{outline:3px solid var(--winner);outline-offset:-1px;font-weight:700}\n"
    ".legend{font-size:.8em;line-height:2.2}"
    ".legend span{padding:.15em .5em;margin:0 .15em;white-space:nowrap}\n"
    "svg{width:100%}svg path{stroke:var(--line)}svg text{fill:var(--dim);font-size:11px}"
    "circle{fill:var(--mark);opacity:.6}circle.winner{fill:var(--winner);opacity:1}"
    "circle.baseline{fill:var(--baseline);opacity:1}\n"
    "summary{cursor:pointer}details{margin:.4em 0}details details,details p{margin-left:1.2em}\n"
    "pre{white-space:pre-wrap;background:var(--panel);padding:.6em;margin:.4em 0;font-size:.85em;"
    "max-height:24em;overflow:auto}\n";

static void add_index_row(struct buffer *out, const struct result *result, const char *name,
                          size_t number) {
    buffer_printf(out, "<tr><td><a href=\"#result-%zu\">", number);
    html_take(out, "%s", text_fit(name, INDEX_NAME_WIDTH));
    html_take(out, "</a><td>%s", format_sizes(result));
    html_text(out, "<td>%s", result->device.name);
    html_take(out, "<td>%s", format_best(result));
    html_take(out, MARKS, format_marks(result));
    buffer_printf(out, "<td class=n>%s<td class=n>%.2f×\n", format_time(result->best.time_us).text,
                  result->speedup);
}

static void add_heading(struct buffer *out, const struct result *result, const char *name) {
    const struct {
        const char *label, *text;
    } facts[] = {{"", result->device.name},
                 {"toolkit ", result->toolkit},
                 {"driver ", result->driver},
                 {"id ", result->id}};
    html_take(out, "<h2>%s", text_fit(name, NAME_WIDTH));
    html_take(out, "</h2><div class=dim>%s", format_values(result->problem));
    const char *separator = json_object_size(result->problem) ? " · " : "";
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (facts[i].text && *facts[i].text) {
            buffer_printf(out, "%s%s", separator, facts[i].label);
            html_text(out, "%s", facts[i].text);
            separator = " · ";
        }
    }
    buffer_printf(out, "</div>\n");
    if (strlen(name) > NAME_WIDTH)
        html_text(out, "<details><summary>Full name</summary><pre>%s</pre></details>\n", name);
}

static void add_role(struct buffer *out, const char *role, const struct candidate *candidate,
                     double slower) {
    buffer_printf(out, "<tr><th>%s<td>", role);
    html_take(out, "%s", format_candidate(candidate));
    buffer_printf(out, "<td class=track><div class=\"bar %s\" style=\"width:%.1f%%\"></div>", role,
                  slower > 0 ? 100 * candidate->time_us / slower : 0);
    buffer_printf(out, "<td class=n>%s<td class=n>", format_time(candidate->time_us).text);
    if (candidate->samples > 1)
        buffer_printf(out, "%.1f%%", 100 * candidate->spread);
    buffer_printf(out, "<td class=n>%" PRId64 "<td class=n>%.0d<td class=n>", candidate->shared,
                  candidate->registers);
    if (candidate->occupancy > 0)
        buffer_printf(out, "%.0f%%", 100 * candidate->occupancy);
    buffer_printf(out, "<td>");
    html_text(out, "%s", candidate->limiter);
}

static void add_verdict(struct buffer *out, const struct result *result) {
    double slower = fmax(result->best.time_us, result->baseline.time_us);
    if (candidate_same(&result->best, &result->baseline))
        buffer_printf(out, "<p class=lead>The baseline stays");
    else if (result->speedup > 0)
        buffer_printf(out, "<p class=lead>The winner against the baseline: <b>%s</b>",
                      format_slowdown(1 / result->speedup, 2).text);
    else
        buffer_printf(out, "<p class=lead>Not timed against a baseline");
    html_take(out, MARKS, format_marks(result));
    buffer_printf(out, "</p><div class=scroll><table class=rows><tr><th><th>Parameters<th>"
                       "<th class=n>Time<th class=n>Spread<th class=n>Shared bytes"
                       "<th class=n>Registers<th class=n>Occupancy<th>Limiter\n");
    add_role(out, "winner", &result->best, slower);
    if (result->baseline.parameters)
        add_role(out, "baseline", &result->baseline, slower);
    html_prose(out, "</table></div>\n<p>%s", result->why);
    buffer_printf(out, " Tried %" PRId64 " of %.0f combinations (%s).</p>\n", result->search.tried,
                  result->search.combinations, effort_name(result->search.effort));
    char *guessed = format_guessed(result);
    if (guessed)
        html_prose(out, "<p class=bad>%s</p>\n", guessed);
    free(guessed);
    for (size_t i = 0; i < result->warning_count; i++) {
        html_prose(out, "<p><b class=bad>Warning:</b> %s</p>\n", result->warnings[i]);
    }
}

// Candidates that failed with the same words.
struct reason {
    const struct candidate *first;
    size_t count;
};

static bool same_words(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static size_t find_reasons(const struct result *result, enum status status,
                           struct reason reasons[REASONS_SHOWN]) {
    size_t count = 0;
    for (size_t i = 0; i < result->candidate_count; i++) {
        const struct candidate *candidate = &result->candidates[i];
        if (candidate->status != status)
            continue;
        size_t at = 0;
        while (at < count && !same_words(reasons[at].first->reason, candidate->reason))
            at++;
        if (at < count)
            reasons[at].count++;
        else if (count < REASONS_SHOWN)
            reasons[count++] = (struct reason){candidate, 1};
    }
    return count;
}

static void add_cause(struct buffer *out, const struct result *result, enum status status) {
    struct reason reasons[REASONS_SHOWN];
    size_t left = candidates_with(result, status), count = find_reasons(result, status, reasons);
    if (!count)
        return;
    buffer_printf(out, "<details open><summary><b class=bad>%zu %s</b></summary>\n", left,
                  status_name(status));
    for (size_t i = 0; i < count; i++) {
        if (i == 1)
            buffer_printf(out, "<details><summary>%zu with other messages</summary>", left);
        html_take(out, "<details open><summary>%s", format_candidate(reasons[i].first));
        if (reasons[i].count > 1)
            buffer_printf(out, ", and %zu more with this message", reasons[i].count - 1);
        html_text(out, "</summary><pre>%s</pre></details>\n", reasons[i].first->reason);
        left -= reasons[i].count;
    }
    if (left)
        buffer_printf(
            out, "<p class=dim><code>tunectl show --candidates</code> lists the other %zu.</p>",
            left);
    buffer_printf(out, "%s</details>\n", count > 1 ? "</details>" : "");
}

static void add_failures(struct buffer *out, const struct result *result) {
    buffer_printf(out, "<h3>Failures by cause</h3>");
    size_t before = out->size;
    for (int status = STATUS_OK + 1; status < STATUS_SKIPPED; status++)
        add_cause(out, result, status);
    if (out->size == before)
        buffer_printf(out, "<p>None.</p>");
}

static void add_figures(struct buffer *out, const struct result *result) {
    struct ranking ranking = ranking_of(result);
    figure_ranking(out, &ranking);
    if (result->program && ranking.charted)
        html_text(out, "<p class=note>%s</p>\n", LEVERS_EXPLAINED);
    figure_heat_map(out, result, &ranking);
    buffer_printf(out, "<div class=columns>");
    for (size_t i = 0; i < ranking.charted; i++)
        figure_bars(out, result, &ranking.items[i].bars);
    buffer_printf(out, "</div>%s", ranking.charted > 1 ? "<p class=note>" BARS_MEASURE "</p>" : "");
    figure_occupancy(out, result);
    ranking_clear(&ranking);
}

void page_add(struct page *page, const struct result *result) {
    struct buffer *out = &page->sections;
    char *name = format_kernel(result);
    add_index_row(&page->index, result, name, ++page->count);
    buffer_printf(out, "<section id=\"result-%zu\">", page->count);
    add_heading(out, result, name);
    free(name);
    add_verdict(out, result);
    curve_ranges(out, result);
    curve_figure(out, result);
    char *guard = format_guard(result);
    if (guard)
        html_prose(out, "<p>%s</p>\n", guard);
    free(guard);
    add_figures(out, result);
    add_failures(out, result);
    buffer_printf(out, "</section>\n");
}

void page_format(const struct page *page, struct buffer *out) {
    buffer_printf(out, "%s<style>\n%s</style>\n<h1>gpu-tuned report</h1>\n", head, style);
    if (page->count > 1)
        buffer_printf(out,
                      "<div class=scroll><table class=rows><tr><th>Kernel<th>Problem<th>GPU"
                      "<th>Winner<th class=n>Time<th class=n>Speedup\n%s</table></div>\n",
                      buffer_text(&page->index));
    buffer_printf(out, "%s</html>\n", buffer_text(&page->sections));
    out->failed |= page->index.failed || page->sections.failed;
}

void page_clear(struct page *page) {
    buffer_clear(&page->index);
    buffer_clear(&page->sections);
    page->count = 0;
}
