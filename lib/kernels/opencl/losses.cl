/* Losses and gradients, with their sums in the order of generic/gradients.h. */

/* What the classes of a row share. */
typedef struct {
    double highest, total, log_total;
} softmax_row;

static softmax_row prepare_softmax(global const double *margins, size_t stride, uint outputs)
{
    softmax_row row = {-INFINITY, 0, 0};
    for (uint k = 0; k < outputs; k++) row.highest = sf_at_least(margins[k * stride], row.highest);
    for (uint k = 0; k < outputs; k++) row.total += sf_exp(margins[k * stride] - row.highest);
    row.log_total = sf_logarithm(row.total);
    return row;
}

static sf_row_loss quantiles_loss(const sf_evaluate_call *call, global const double *margins,
                                  double target, global const double *alphas, uint output)
{
    const double margin = margins[(size_t)output * call->rows];
    uint place = 0;
    for (uint k = 0; k < call->outputs; k++)
        place += sf_quantile_precedes(margins[(size_t)k * call->rows], k, margin, output);
    return sf_sorted_quantile_loss(margin, target, alphas[output], alphas[place], call->outputs);
}

static sf_row_loss loss_of(const sf_evaluate_call *call, global const double *margins,
                           double target, softmax_row classes, uint output)
{
    const double margin = margins[(size_t)output * call->rows], parameter = call->parameter;
    switch (call->loss) {
    case SF_LOSS_SQUARED: return sf_squared_loss(margin, target, parameter);
    case SF_LOSS_ABSOLUTE: return sf_absolute_loss(margin, target, parameter);
    case SF_LOSS_HUBER: return sf_huber_loss(margin, target, parameter);
    case SF_LOSS_QUANTILE: return sf_quantile_loss(margin, target, parameter);
    case SF_LOSS_LOGISTIC: return sf_logistic_loss(margin, target, parameter);
    case SF_LOSS_POISSON: return sf_poisson_loss(margin, target, parameter);
    case SF_LOSS_GAMMA: return sf_gamma_loss(margin, target, parameter);
    case SF_LOSS_TWEEDIE: return sf_tweedie_loss(margin, target, parameter);
    case SF_LOSS_SOFTMAX:
        return sf_softmax_loss(margin - classes.highest, sf_exp(margin - classes.highest),
                               classes.total, classes.log_total, target == (double)output);
    default:
        return output == 0 ? sf_gaussian_mean_loss(margin, margins[call->rows], target, parameter)
                           : sf_gaussian_deviation_loss(margins[0], margin, target, parameter);
    }
}

static double total_of(local const double *lanes)
{
    double own[SF_LANES];
    for (uint lane = 0; lane < SF_LANES; lane++) own[lane] = lanes[lane];
    return sum_lanes(own);
}

static double largest_of(local const double *lanes)
{
    double largest = 0;
    for (uint lane = 0; lane < SF_LANES; lane++) largest = sf_at_least(lanes[lane], largest);
    return largest;
}

/* A group for each run. `run_sums` is [runs][outputs]. */
SF_KERNEL evaluate(sf_evaluate_call call, global const sf_run *runs, global const double *margins,
                   global const double *targets, global const double *weights,
                   global const sf_scale *scales, global sf_gradient *gradients,
                   global sf_loss_sums *run_sums, global const double *alphas)
{
    enum { LOSS, G, H, PARTS };
    local double terms[PARTS][SF_GROUP_ITEMS], sums[PARTS][SF_LANES], peaks[PARTS][SF_LANES];
    const uint item = get_local_id(0);
    const sf_run run = runs[get_group_id(0)];
    const bool has_row = item < run.count;
    const uint r = run.begin + (has_row ? item : 0);
    const double target = targets[r], weight = call.has_weights ? weights[r] : 1;
    softmax_row classes = {0, 0, 0};
    if (call.loss == SF_LOSS_SOFTMAX)
        classes = prepare_softmax(margins + r, call.rows, call.outputs);

    for (uint k = 0; k < call.outputs; k++) {
        const sf_row_loss row = call.loss == SF_LOSS_QUANTILE && call.outputs > 1
                                    ? quantiles_loss(&call, margins + r, target, alphas, k)
                                    : loss_of(&call, margins + r, target, classes, k);
        const double g = row.g * weight, h = row.h * weight;
        if (has_row && r < call.training_rows)
            gradients[(size_t)k * call.training_rows + r] =
                (sf_gradient){(float)(g * scales[k].g), (float)(h * scales[k].h)};
        terms[LOSS][item] = has_row ? row.loss * weight : 0;
        terms[G][item] = has_row ? fabs(g) : 0;
        terms[H][item] = has_row ? fabs(h) : 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        if (item < PARTS * SF_LANES) {
            const uint part = item / SF_LANES, lane = item % SF_LANES;
            double sum = 0, peak = 0;
            for (uint i = lane; i < SF_GROUP_ITEMS; i += SF_LANES) {
                sum += terms[part][i];
                peak = sf_at_least(terms[part][i], peak);
            }
            sums[part][lane] = sum;
            peaks[part][lane] = peak;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        /* The next output's first barrier keeps these from being overwritten too soon. */
        if (item == 0)
            run_sums[get_group_id(0) * call.outputs + k] =
                (sf_loss_sums){total_of(sums[LOSS]),
                               {{total_of(sums[G]), total_of(sums[H])},
                                {largest_of(peaks[G]), largest_of(peaks[H])}}};
    }
}

/* An item for each shard and output. `first_runs` is [shards + 1]. */
SF_KERNEL sum_shards(sf_evaluate_call call, global const uint *first_runs,
                     global const sf_loss_sums *run_sums, global sf_loss_sums *shard_sums)
{
    const size_t shard = get_global_id(0) / call.outputs, k = get_global_id(0) % call.outputs;
    if (shard >= call.shards) return;
    const size_t first = (size_t)first_runs[shard] * call.outputs,
                 end = (size_t)first_runs[shard + 1] * call.outputs;
    double loss = 0;
    sf_scale mass = {0, 0}, largest = {0, 0};
    for (size_t i = first; k == 0 && i < end; i++) loss += run_sums[i].loss;
    for (size_t i = first + k; i < end; i += call.outputs) {
        const sf_gradient_sizes sizes = run_sums[i].sizes;
        mass.g += sizes.mass.g;
        mass.h += sizes.mass.h;
        largest.g = sf_at_least(sizes.largest.g, largest.g);
        largest.h = sf_at_least(sizes.largest.h, largest.h);
    }
    shard_sums[get_global_id(0)] = (sf_loss_sums){loss, {mass, largest}};
}

/* An item for each of SF_GROUP_ITEMS numbers. */
SF_KERNEL probe(sf_probe_call call, global ulong *numbers)
{
    numbers[get_global_id(0)] = sf_probe_of(call.seed, get_global_id(0));
}
