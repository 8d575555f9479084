#include "trees/choose/preset.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "trees/choose/cv.h"
#include "trees/edition.h"
#include "trees/preset_keys.h"

/* Results depend on all these numbers, which were found by experiment. */
enum {
    ENOUGH_SCORED_ROWS = 1000, /* for the pilots, which take no more folds than that needs */
    PILOT_PATIENCE = 20
};

/* A lower rate would cost time and gain next to nothing. */
static const double lowest_rate = 0.02;

/* With a lower rate, and with all rows, boosting can go this much further than a pilot's. */
static const double stretch = 1.3;

/* A pilot whose second half lowered its score by this share was cut off far from its best. */
static const double steep_fall = 0.07;

enum { MOST_KINDS = 3 };

typedef struct {
    const char *name;
    int64_t depth, pilot_rounds, rounds;
    double l2, smoothing, pilot_rate;
} tree_kind;

typedef struct {
    size_t kind_count;
    tree_kind kinds[MOST_KINDS]; /* in the order of their pilots */
    int64_t fewest_deep_rows;    /* below that, the pilot of deep trees would win only by chance */
    double most_own_folds;
    bool drops_laggards;
} preset_rules;

/* The first kind suits noisy targets, and the second those with fine detail. Its trees cost more,
 * so it gets fewer rounds. */
static const preset_rules current_rules = {
    .kind_count = SF_MOST_PILOTS,
    .kinds = {{"smooth", 6, 200, SF_PRESET_ROUNDS, 1, 30, 0.2},
              {"deep", SF_PRESET_DEPTH, 120, 350, 3, 5, 0.2}},
    .fewest_deep_rows = 2000,
    .most_own_folds = 3,
    .drops_laggards = true};

/* See trees/edition.h. */
static const preset_rules former_rules = {
    .kind_count = 3,
    .kinds = {{"middling", 6, 200, SF_PRESET_ROUNDS, 3, 0, 0.2},
              {"deep", SF_PRESET_DEPTH, 200, SF_PRESET_ROUNDS, 5, 0, 0.15},
              {"shallow", 3, 200, SF_PRESET_ROUNDS, 1, 0, 0.3}},
    .most_own_folds = SF_PRESET_FOLDS};

struct sf_preset {
    const sf_boosted_model *like;
    const sf_tree_settings *settings;
    const preset_rules *rules;
    int64_t rows;                /* for training, from the first step on */
    size_t ended;                /* pilots */
    sf_curve curves[MOST_KINDS]; /* of those */
    sf_cv *pilot;                /* that is under way, or null */
};

static bool is_left(const sf_tree_settings *settings, sf_preset_key key)
{
    return sf_is_left_to_preset(settings->left_to_preset, key);
}

sf_preset *sf_preset_create(const sf_boosted_model *like, const sf_tree_settings *settings)
{
    sf_preset *self = sf_alloc(1, sizeof *self);
    *self = (sf_preset){.like = like, .settings = settings, .rules = &current_rules};
    return self;
}

void sf_preset_destroy(sf_preset *preset)
{
    if (!preset) return;
    sf_cv_destroy(preset->pilot);
    for (size_t kind = 0; kind < MOST_KINDS; kind++) free(preset->curves[kind].scores);
    free(preset);
}

static bool is_small(const sf_preset *self)
{
    return self->rows < self->rules->fewest_deep_rows;
}

static size_t pilot_count(const sf_preset *self)
{
    return is_left(self->settings, SF_LEFT_MAX_DEPTH) && !is_small(self) ? self->rules->kind_count
                                                                         : 1;
}

static int64_t random_cuts(const sf_preset *self)
{
    const double root = sqrt((double)self->rows);
    return (int64_t)fmin(self->rules == &former_rules ? ceil(root / 64) : fmax(root / 32, 1),
                         SF_MAX_BINS);
}

/* The job's settings, with that kind of tree. The fewer the rows, the more a best cut owes to
 * chance, and so the fewer cuts are tried, and on a small table the trees are a level shorter. The
 * hessians of rows whose class is nearly certain are small, which among many classes is most of
 * them. An `auto` that depends on the rows stays. */
static sf_tree_settings settings_for(const sf_preset *self, size_t kind)
{
    sf_tree_settings settings = *self->settings;
    const sf_objective *objective = self->like->objective;
    if (is_left(&settings, SF_LEFT_MAX_DEPTH))
        settings.max_depth = self->rules->kinds[kind].depth - is_small(self);
    if (isnan(settings.smoothing))
        settings.smoothing = settings.monotone.count ? 0 : self->rules->kinds[kind].smoothing;
    if (is_left(&settings, SF_LEFT_RANDOM_CUTS)) settings.random_cuts = random_cuts(self);
    if (is_left(&settings, SF_LEFT_L2))
        settings.l2 *= self->rules->kinds[kind].l2 / (objective->target == SF_CLASSES ? 10 : 1);
    if (is_left(&settings, SF_LEFT_MIN_CHILD_WEIGHT) && sf_objective_has_classes(objective))
        settings.min_child_weight /= 100;
    return settings;
}

static size_t pilot_folds(const sf_preset *self)
{
    if (self->settings->preset_folds == 0) return self->settings->folds;
    const double enough = ceil(ENOUGH_SCORED_ROWS * SF_PRESET_FOLDS / (double)self->rows);
    return (size_t)fmin(enough, self->rules->most_own_folds);
}

static sf_cv *create_pilot(const sf_preset *self)
{
    sf_tree_settings settings = settings_for(self, self->ended);
    settings.learning_rate = self->rules->kinds[self->ended].pilot_rate;
    settings.rounds = self->rules->kinds[self->ended].pilot_rounds;
    settings.early_stopping = PILOT_PATIENCE;
    settings.folds = pilot_folds(self);
    return sf_cv_create(self->like, &settings);
}

static double score_of(const sf_preset *self, size_t kind)
{
    return self->curves[kind].scores[self->curves[kind].best];
}

static size_t best_kind(const sf_preset *self)
{
    size_t best = 0;
    for (size_t kind = 1; kind < self->ended; kind++)
        if (score_of(self, kind) < score_of(self, best)) best = kind;
    return best;
}

bool sf_preset_is_done(const sf_preset *preset)
{
    return preset->ended == pilot_count(preset);
}

size_t sf_preset_pilots(const sf_preset *preset)
{
    return preset->ended;
}

size_t sf_preset_most_pilots(const sf_preset *preset)
{
    return preset->rules->kind_count;
}

/* How far boosting should go, as the rate times the rounds. */
static double distance_of(const sf_preset *self, size_t kind)
{
    const sf_curve *curve = &self->curves[kind];
    const double halfway = curve->scores[curve->best / 2];
    const bool was_cut_off = curve->rounds == (size_t)self->rules->kinds[kind].pilot_rounds &&
                             halfway - score_of(self, kind) > steep_fall * fabs(halfway);
    return (was_cut_off ? 2 : 1) * stretch * self->rules->kinds[kind].pilot_rate *
           (double)(curve->best + 1);
}

sf_tree_settings sf_preset_settings(const sf_preset *preset)
{
    const size_t kind = best_kind(preset);
    const tree_kind *own = &preset->rules->kinds[kind];
    const double distance = distance_of(preset, kind);
    sf_tree_settings settings = settings_for(preset, kind);
    const bool chooses_both =
        is_left(&settings, SF_LEFT_ROUNDS) && is_left(&settings, SF_LEFT_LEARNING_RATE);
    const double most_rounds = (double)(chooses_both ? own->rounds : settings.rounds);
    if (is_left(&settings, SF_LEFT_LEARNING_RATE)) {
        const double least = is_left(&settings, SF_LEFT_ROUNDS) ? lowest_rate : 0;
        settings.learning_rate = fmin(fmax(distance / most_rounds, least), own->pilot_rate);
    }
    if (is_left(&settings, SF_LEFT_ROUNDS))
        settings.rounds = (int64_t)fmin(ceil(distance / settings.learning_rate), most_rounds);
    return settings;
}

/* A tree takes about as long as it has levels. Until the pilots are done, the model is taken to be
 * of the first kind, with all its rounds. */
double sf_preset_progress(const sf_preset *preset, double later_fraction)
{
    const sf_preset *self = preset;
    if (self->rows == 0) return 0;
    const double folds = (double)sf_max(pilot_folds(self), 1);
    double done = 0, all = 0;
    for (size_t kind = 0; kind < pilot_count(self); kind++) {
        const double round = folds * (double)self->rules->kinds[kind].depth,
                     rounds = kind < self->ended ? (double)self->curves[kind].rounds
                                                 : (double)self->rules->kinds[kind].pilot_rounds;
        all += round * rounds;
        if (kind < self->ended) done += round * rounds;
        if (kind == self->ended && self->pilot) done += round * sf_cv_rounds(self->pilot);
    }
    const bool is_done = sf_preset_is_done(self);
    const double rounds = is_done ? (double)sf_preset_settings(self).rounds : SF_PRESET_ROUNDS;
    const double later = (double)(self->settings->folds + 1) * rounds *
                         (double)self->rules->kinds[best_kind(self)].depth;
    return (done + (is_done ? later_fraction * later : 0)) / (all + later);
}

static void log_pilot(const sf_preset *self, size_t kind)
{
    sf_log("preset: the pilot of depth %" PRId64 " has %s %.6g on held-out rows after round %zu",
           settings_for(self, kind).max_depth, self->like->objective->metric, score_of(self, kind),
           self->curves[kind].best + 1);
    if (!sf_preset_is_done(self)) return;
    const sf_tree_settings chosen = sf_preset_settings(self);
    sf_log("preset: the trees get rounds = %" PRId64 ", learning_rate = %.3g, max_depth = %" PRId64
           " and random_cuts = %" PRId64,
           chosen.rounds, chosen.learning_rate, chosen.max_depth, chosen.random_cuts);
}

/* Deep trees learn faster, so a pilot of those that falls behind the first will not catch up. */
static bool has_pilot_ended(const sf_preset *self)
{
    const sf_curve *own = sf_cv_mean(self->pilot), *first = self->curves;
    const size_t last = own->rounds - 1;
    return sf_cv_is_done(self->pilot) ||
           (self->rules->drops_laggards && self->ended > 0 && own->rounds >= PILOT_PATIENCE &&
            own->scores[last] > first->scores[sf_min(last, first->best)]);
}

sf_status sf_preset_advance(sf_preset *preset, sf_training_set set, sf_error *error)
{
    sf_preset *self = preset;
    if (!self->pilot) {
        self->rows = sf_shards_rows(set.shards, SF_TRAINING);
        self->pilot = create_pilot(self);
    }
    if (!has_pilot_ended(self) && sf_cv_advance(self->pilot, set, SIZE_MAX, error))
        return error->status;
    if (!has_pilot_ended(self)) return SF_OK;

    const size_t kind = self->ended++;
    const sf_curve *mean = sf_cv_mean(self->pilot);
    for (size_t round = 0; round < mean->rounds; round++)
        sf_curve_add(&self->curves[kind], mean->scores[round]);
    sf_cv_destroy(self->pilot);
    self->pilot = NULL;
    log_pilot(self, kind);
    return SF_OK;
}

void sf_preset_save(const sf_preset *preset, sf_record *state)
{
    sf_edition_save(preset->rules == &former_rules, state, "edition");
    sf_record_put_integer(state, "rows", preset->rows);
    for (size_t kind = 0; kind < preset->ended; kind++)
        sf_record_put_doubles(state, preset->rules->kinds[kind].name, preset->curves[kind].scores,
                              preset->curves[kind].rounds);
    if (preset->pilot) sf_cv_save(preset->pilot, state);
}

sf_status sf_preset_restore(sf_preset *preset, const sf_record *state, sf_error *error)
{
    sf_preset *self = preset;
    if (!state) return sf_record_reject("preset", error);
    bool is_former;
    if (sf_edition_restore(&is_former, state, "edition", error)) return error->status;
    if (is_former) self->rules = &former_rules;
    self->rows = sf_record_integer(state, "rows", error);
    if (error->status || self->rows == 0) return error->status;
    if (self->rows < 0) return sf_record_reject("preset/rows", error);
    for (; !sf_preset_is_done(self); self->ended++) {
        const char *name = self->rules->kinds[self->ended].name;
        if (!sf_record_find(state, name)) {
            self->pilot = create_pilot(self);
            return sf_cv_restore(self->pilot, state, error);
        }
        sf_curve *curve = &self->curves[self->ended];
        if (sf_curve_restore(curve, state, name, SF_ANY_COUNT, error)) return error->status;
        if (curve->rounds == 0) return sf_record_reject(name, error);
    }
    return SF_OK;
}

void sf_preset_write(const sf_preset *preset, sf_record *group)
{
    const sf_tree_settings chosen = sf_preset_settings(preset);
    sf_record_put_integer(group, "rounds", chosen.rounds);
    sf_record_put_double(group, "learning_rate", chosen.learning_rate);
    sf_record_put_integer(group, "max_depth", chosen.max_depth);
    sf_record_put_integer(group, "random_cuts", chosen.random_cuts);
    sf_record_put_double(group, "smoothing", chosen.smoothing);

    int64_t depths[MOST_KINDS], rounds[MOST_KINDS];
    double scores[MOST_KINDS];
    for (size_t kind = 0; kind < preset->ended; kind++) {
        depths[kind] = settings_for(preset, kind).max_depth;
        rounds[kind] = (int64_t)preset->curves[kind].best + 1;
        scores[kind] = score_of(preset, kind);
    }
    sf_record_put_integers(group, "pilots/max_depth", depths, preset->ended);
    sf_record_put_integers(group, "pilots/rounds", rounds, preset->ended);
    sf_record_put_doubles(group, "pilots/score", scores, preset->ended);
}
