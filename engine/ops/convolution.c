/* The public convolutions: each reads its arguments, and moves the channels last for convolve.c. */
#include "engine/ops/formula.h"
#include "engine/ops/windows.h"
#include "engine/typed.h"

/* `steps` are four arguments in a row: strides, padding, data_format and dilations. */
enum { STRIDES, PADDING, DATA_FORMAT, DILATIONS };

static tg_windows windows_of(tg_builder *b, const tg_argument *steps, const tg_shape *x, const tg_shape *filter) {
    tg_window_arguments arguments = {
        NULL, &steps[STRIDES], &steps[PADDING], &steps[DATA_FORMAT], &steps[DILATIONS], filter->dims};
    return tg_parse_windows(b, &arguments, x, filter->rank - 2);
}

typedef tg_node *convolver(tg_builder *b, tg_node *x, tg_node *filter, const tg_windows *windows);

static tg_node *convolve(tg_builder *b, convolver *compose, tg_node *x, tg_node *filter, const tg_argument *steps,
                         int spatial_rank) {
    bool channels_first = tg_has_channels_first(b, &steps[DATA_FORMAT], spatial_rank);
    tg_expect_rank(b, filter, "filters", spatial_rank + 2);
    x = tg_to_channels_last(b, x, spatial_rank, channels_first);
    tg_windows windows = windows_of(b, steps, &x->type.shape, &filter->type.shape);
    return tg_from_channels_last(b, compose(b, x, filter, &windows), spatial_rank, channels_first);
}

static tg_node *forward(tg_builder *b, tg_op_call *c, int spatial_rank) {
    return convolve(b, tg_compose_convolution, c->in[0].node, c->in[1].node, c->in + 2, spatial_rank);
}

static tg_node *conv1d(tg_builder *b, tg_op_call *c) { return forward(b, c, 1); }
static tg_node *conv2d(tg_builder *b, tg_op_call *c) { return forward(b, c, 2); }
static tg_node *conv3d(tg_builder *b, tg_op_call *c) { return forward(b, c, 3); }
static tg_node *convolution(tg_builder *b, tg_op_call *c) { return forward(b, c, tg_rank_of(c->in[1].node) - 2); }

static tg_node *atrous_conv2d(tg_builder *b, tg_op_call *c) {
    tg_argument steps[] = {[PADDING] = c->in[3], [DILATIONS] = c->in[2]};
    return convolve(b, tg_compose_convolution, c->in[0].node, c->in[1].node, steps, 2);
}

static tg_node *depthwise_conv2d(tg_builder *b, tg_op_call *c) {
    return convolve(b, tg_compose_depthwise_convolution, c->in[0].node, c->in[1].node, c->in + 2, 2);
}

static tg_node *separable_conv2d(tg_builder *b, tg_op_call *c) {
    tg_node *pointwise = c->in[2].node;
    const tg_argument *steps = c->in + 3;
    tg_expect_rank(b, pointwise, "pointwise_filter", 4);
    tg_require(b, tg_shape_product(&b->module->sizes, &pointwise->type.shape, 0, 2), TG_EQUAL, tg_fixed_size(b, 1),
               "the pointwise filter %T must be 1 by 1", &pointwise->type);
    tg_node *spread = convolve(b, tg_compose_depthwise_convolution, c->in[0].node, c->in[1].node, steps, 2);
    bool channels_first = tg_has_channels_first(b, &steps[DATA_FORMAT], 2);
    spread = tg_to_channels_last(b, spread, 2, channels_first);
    tg_node *mixed = tg_build_contract(b, spread, tg_compose_squeeze(b, pointwise, tg_all_axes(2)), 0);
    return tg_from_channels_last(b, mixed, 2, channels_first);
}

static tg_shape shape_argument(tg_builder *b, const tg_argument *given, const char *name, int rank) {
    if (given->count != rank) tg_reject(b, "'%s' takes %d sizes, not %d", name, rank, given->count);
    return tg_checked_shape(b, rank, given->sizes);
}

static tg_node *backward(tg_builder *b, tg_op_call *c, int spatial_rank) {
    tg_node *x = c->in[0].node, *filter = c->in[1].node;
    tg_argument *steps = c->in + 3;
    bool channels_first = tg_has_channels_first(b, &steps[DATA_FORMAT], spatial_rank);
    tg_expect_rank(b, filter, "filters", spatial_rank + 2);
    tg_shape given = shape_argument(b, &c->in[2], "output_shape", spatial_rank + 2), shape = given;
    for (int axis = 1; channels_first && axis < shape.rank; axis++)
        shape.dims[axis] = given.dims[axis % (shape.rank - 1) + 1];

    tg_term same = {.kind = TG_TERM_STRING, .count = 4, .string = "SAME"};
    if (!steps[PADDING].present) steps[PADDING] = (tg_argument){.present = true, .term = &same};
    tg_windows windows = windows_of(b, steps, &shape, &filter->type.shape);
    x = tg_to_channels_last(b, x, spatial_rank, channels_first);
    return tg_from_channels_last(b, tg_compose_convolution_input_gradient(b, &shape, filter, x, &windows), spatial_rank,
                                 channels_first);
}

static tg_node *conv1d_transpose(tg_builder *b, tg_op_call *c) { return backward(b, c, 1); }
static tg_node *conv2d_transpose(tg_builder *b, tg_op_call *c) { return backward(b, c, 2); }
static tg_node *conv3d_transpose(tg_builder *b, tg_op_call *c) { return backward(b, c, 3); }
static tg_node *conv_transpose(tg_builder *b, tg_op_call *c) { return backward(b, c, tg_rank_of(c->in[1].node) - 2); }

static tg_node *conv2d_backprop_filter(tg_builder *b, tg_op_call *c) {
    const tg_argument *steps = c->in + 3;
    bool channels_first = tg_has_channels_first(b, &steps[DATA_FORMAT], 2);
    tg_shape shape = shape_argument(b, &c->in[1], "filter_sizes", 4);
    tg_node *x = tg_to_channels_last(b, c->in[0].node, 2, channels_first);
    tg_node *gradient = tg_to_channels_last(b, c->in[2].node, 2, channels_first);
    tg_windows windows = windows_of(b, steps, &x->type.shape, &shape);
    return tg_compose_convolution_filter_gradient(b, x, &shape, gradient, &windows);
}

#define INPUT TG_NEEDS("input", OPERAND)
#define FILTERS TG_NEEDS("filters", OPERAND)
#define FORMAT_AND_DILATIONS TG_MAY_TAKE("data_format", STRING), TG_MAY_TAKE("dilations", INTS)
#define STEPS TG_NEEDS("strides", INTS), TG_NEEDS("padding", TERM), FORMAT_AND_DILATIONS

static const tg_parameter forward_parameters[] = {INPUT, FILTERS, STEPS, {0}};
static const tg_parameter backward_parameters[] = {INPUT,
                                                   FILTERS,
                                                   TG_NEEDS("output_shape", SIZES),
                                                   TG_NEEDS("strides", INTS),
                                                   TG_MAY_TAKE("padding", TERM),
                                                   FORMAT_AND_DILATIONS,
                                                   {0}};

const tg_op tg_convolution_ops[] = {
    {"conv1d", conv1d,
     TG_PARAMETERS(INPUT, FILTERS, TG_NEEDS("stride", INTS), TG_NEEDS("padding", TERM), FORMAT_AND_DILATIONS),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"conv2d", conv2d, forward_parameters, TG_NUMBER, TG_NO_PRIMITIVE},
    {"conv3d", conv3d, forward_parameters, TG_NUMBER, TG_NO_PRIMITIVE},
    {"convolution", convolution,
     TG_PARAMETERS(INPUT, FILTERS, TG_MAY_TAKE("strides", INTS), TG_MAY_TAKE("padding", TERM), FORMAT_AND_DILATIONS),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"atrous_conv2d", atrous_conv2d,
     TG_PARAMETERS(TG_NEEDS("value", OPERAND), FILTERS, TG_NEEDS("rate", INTS), TG_NEEDS("padding", TERM)), TG_NUMBER,
     TG_NO_PRIMITIVE},
    {"depthwise_conv2d", depthwise_conv2d, TG_PARAMETERS(INPUT, TG_NEEDS("filter", OPERAND), STEPS), TG_NUMBER,
     TG_NO_PRIMITIVE},
    {"separable_conv2d", separable_conv2d,
     TG_PARAMETERS(INPUT, TG_NEEDS("depthwise_filter", OPERAND), TG_NEEDS("pointwise_filter", OPERAND), STEPS),
     TG_NUMBER, TG_NO_PRIMITIVE},
    {"conv1d_transpose", conv1d_transpose, backward_parameters, TG_NUMBER, TG_NO_PRIMITIVE},
    {"conv2d_transpose", conv2d_transpose, backward_parameters, TG_NUMBER, TG_NO_PRIMITIVE},
    {"conv3d_transpose", conv3d_transpose, backward_parameters, TG_NUMBER, TG_NO_PRIMITIVE},
    {"conv_transpose", conv_transpose, backward_parameters, TG_NUMBER, TG_NO_PRIMITIVE},
    {"conv2d_backprop_filter", conv2d_backprop_filter,
     TG_PARAMETERS(INPUT, TG_NEEDS("filter_sizes", SIZES), TG_NEEDS("out_backprop", OPERAND), STEPS), TG_NUMBER,
     TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_conv1d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints stride,
                      const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "conv1d", tg_give(input), tg_give(filters), tg_give_ints(stride),
                    tg_give_string(padding), tg_give_string(data_format), tg_give_ints(dilations));
}

tg_value tg_conv2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints strides,
                      const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "conv2d", tg_give(input), tg_give(filters), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format), tg_give_ints(dilations));
}

tg_value tg_conv3d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints strides,
                      const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "conv3d", tg_give(input), tg_give(filters), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format), tg_give_ints(dilations));
}

tg_value tg_convolution_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints strides,
                           const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "convolution", tg_give(input), tg_give(filters), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format), tg_give_ints(dilations));
}

tg_value tg_atrous_conv2d_at(tg_loc where, tg_graph *graph, tg_value value, tg_value filters, tg_ints rate,
                             const char *padding) {
    return TG_APPLY(where, graph, "atrous_conv2d", tg_give(value), tg_give(filters), tg_give_ints(rate),
                    tg_give_string(padding));
}

tg_value tg_depthwise_conv2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filter, tg_ints strides,
                                const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "depthwise_conv2d", tg_give(input), tg_give(filter), tg_give_ints(strides),
                    tg_give_string(padding), tg_give_string(data_format), tg_give_ints(dilations));
}

tg_value tg_separable_conv2d_at(tg_loc where, tg_graph *graph, tg_value input, tg_value depthwise_filter,
                                tg_value pointwise_filter, tg_ints strides, const char *padding,
                                const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "separable_conv2d", tg_give(input), tg_give(depthwise_filter),
                    tg_give(pointwise_filter), tg_give_ints(strides), tg_give_string(padding),
                    tg_give_string(data_format), tg_give_ints(dilations));
}

tg_value tg_conv1d_transpose_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints output_shape,
                                tg_ints strides, const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "conv1d_transpose", tg_give(input), tg_give(filters), tg_give_ints(output_shape),
                    tg_give_ints(strides), tg_give_string(padding), tg_give_string(data_format),
                    tg_give_ints(dilations));
}

tg_value tg_conv2d_transpose_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints output_shape,
                                tg_ints strides, const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "conv2d_transpose", tg_give(input), tg_give(filters), tg_give_ints(output_shape),
                    tg_give_ints(strides), tg_give_string(padding), tg_give_string(data_format),
                    tg_give_ints(dilations));
}

tg_value tg_conv3d_transpose_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints output_shape,
                                tg_ints strides, const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "conv3d_transpose", tg_give(input), tg_give(filters), tg_give_ints(output_shape),
                    tg_give_ints(strides), tg_give_string(padding), tg_give_string(data_format),
                    tg_give_ints(dilations));
}

tg_value tg_conv_transpose_at(tg_loc where, tg_graph *graph, tg_value input, tg_value filters, tg_ints output_shape,
                              tg_ints strides, const char *padding, const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "conv_transpose", tg_give(input), tg_give(filters), tg_give_ints(output_shape),
                    tg_give_ints(strides), tg_give_string(padding), tg_give_string(data_format),
                    tg_give_ints(dilations));
}

tg_value tg_conv2d_backprop_filter_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints filter_sizes,
                                      tg_value out_backprop, tg_ints strides, const char *padding,
                                      const char *data_format, tg_ints dilations) {
    return TG_APPLY(where, graph, "conv2d_backprop_filter", tg_give(input), tg_give_ints(filter_sizes),
                    tg_give(out_backprop), tg_give_ints(strides), tg_give_string(padding), tg_give_string(data_format),
                    tg_give_ints(dilations));
}
