/* Linear algebra. */
#ifndef TENGRA_OPS_LINALG_H
#define TENGRA_OPS_LINALG_H

#include <tengra/apply.h>

/* [..., m, k] by [..., k, n] gives [..., m, n]. The leading axes broadcast. */
TG_API tg_value tg_matmul_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b);
#define tg_matmul(...) tg_matmul_at(TG_HERE, __VA_ARGS__)
/* The same, after swapping the last two axes of either operand, which makes no copy. */
TG_API tg_value tg_matmul_transposed_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, bool transpose_a,
                                        bool transpose_b);
#define tg_matmul_transposed(...) tg_matmul_transposed_at(TG_HERE, __VA_ARGS__)

/* [..., m, k] by [..., k] gives [..., m]. */
TG_API tg_value tg_matvec_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, bool transpose_a);
#define tg_matvec(...) tg_matvec_at(TG_HERE, __VA_ARGS__)

/* Swaps the last two axes. */
TG_API tg_value tg_matrix_transpose_at(tg_loc where, tg_graph *graph, tg_value a);
#define tg_matrix_transpose(...) tg_matrix_transpose_at(TG_HERE, __VA_ARGS__)

/* The conjugate transpose of each matrix. */
TG_API tg_value tg_adjoint_at(tg_loc where, tg_graph *graph, tg_value matrix);
#define tg_adjoint(...) tg_adjoint_at(TG_HERE, __VA_ARGS__)

/* The cross products along a last axis of size 3. */
TG_API tg_value tg_cross_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b);
#define tg_cross(...) tg_cross_at(TG_HERE, __VA_ARGS__)

/* The tensor divided by its norm, and that norm with its axes kept. */
TG_API void tg_normalize_at(tg_loc where, tg_graph *graph, tg_value tensor, double ord, tg_ints axis,
                            tg_value out_results[2]);
#define tg_normalize(...) tg_normalize_at(TG_HERE, __VA_ARGS__)

/* Einstein summation, as "bij,bjk->bik". An ellipsis broadcasts. Operands are contracted in a cheap order. */
TG_API tg_value tg_einsum_at(tg_loc where, tg_graph *graph, const char *equation, int count, const tg_value *inputs);
#define tg_einsum(...) tg_einsum_at(TG_HERE, __VA_ARGS__)

/* Sums products over the pairs of axes in two lists. */
TG_API tg_value tg_tensordot_at(tg_loc where, tg_graph *graph, tg_value a, tg_value b, tg_ints a_axes, tg_ints b_axes);
#define tg_tensordot(...) tg_tensordot_at(TG_HERE, __VA_ARGS__)

/* Matrices with these elements on diagonal k, or on a band of diagonals. */
TG_API tg_value tg_diag_at(tg_loc where, tg_graph *graph, tg_value diagonal, tg_ints k);
#define tg_diag(...) tg_diag_at(TG_HERE, __VA_ARGS__)

/* Diagonal k of each matrix, or a band of diagonals. */
TG_API tg_value tg_diag_part_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints k);
#define tg_diag_part(...) tg_diag_part_at(TG_HERE, __VA_ARGS__)

/* Replaces diagonal k of each matrix, or a band of diagonals. */
TG_API tg_value tg_set_diag_at(tg_loc where, tg_graph *graph, tg_value input, tg_value diagonal, tg_ints k);
#define tg_set_diag(...) tg_set_diag_at(TG_HERE, __VA_ARGS__)

/* Keeps that many diagonals below and above the main one, or all for a negative count. The rest is 0. */
TG_API tg_value tg_band_part_at(tg_loc where, tg_graph *graph, tg_value input, int64_t num_lower, int64_t num_upper);
#define tg_band_part(...) tg_band_part_at(TG_HERE, __VA_ARGS__)

/* A tensor of twice the rank, with these elements on its diagonal. */
TG_API tg_value tg_tensor_diag_at(tg_loc where, tg_graph *graph, tg_value diagonal);
#define tg_tensor_diag(...) tg_tensor_diag_at(TG_HERE, __VA_ARGS__)

/* The inverse of tensor_diag. */
TG_API tg_value tg_tensor_diag_part_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_tensor_diag_part(...) tg_tensor_diag_part_at(TG_HERE, __VA_ARGS__)

/* The sum of the diagonal of each matrix. */
TG_API tg_value tg_trace_at(tg_loc where, tg_graph *graph, tg_value x);
#define tg_trace(...) tg_trace_at(TG_HERE, __VA_ARGS__)

/* The lower factor L of L * adjoint(L). It is NaN for a matrix that is not positive definite. */
TG_API tg_value tg_cholesky_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_cholesky(...) tg_cholesky_at(TG_HERE, __VA_ARGS__)

/* Solves a system, given its Cholesky factor. */
TG_API tg_value tg_cholesky_solve_at(tg_loc where, tg_graph *graph, tg_value chol, tg_value rhs);
#define tg_cholesky_solve(...) tg_cholesky_solve_at(TG_HERE, __VA_ARGS__)

/* Solves by substitution, reading one triangle. The leading axes broadcast. */
TG_API tg_value tg_triangular_solve_at(tg_loc where, tg_graph *graph, tg_value matrix, tg_value rhs, bool lower,
                                       bool adjoint);
#define tg_triangular_solve(...) tg_triangular_solve_at(TG_HERE, __VA_ARGS__)

/* Solves by LU with partial pivoting. A pivot of 0 is an error. */
TG_API tg_value tg_solve_at(tg_loc where, tg_graph *graph, tg_value matrix, tg_value rhs, bool adjoint);
#define tg_solve(...) tg_solve_at(TG_HERE, __VA_ARGS__)

/* The inverse of each matrix. A pivot of 0 is an error. */
TG_API tg_value tg_inv_at(tg_loc where, tg_graph *graph, tg_value input, bool adjoint);
#define tg_inv(...) tg_inv_at(TG_HERE, __VA_ARGS__)

/* L and U in one matrix, and the order of the rows. A pivot of 0 is an error. */
TG_API void tg_lu_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype output_idx_type, tg_value out_results[2]);
#define tg_lu(...) tg_lu_at(TG_HERE, __VA_ARGS__)

/* The determinant of each matrix. */
TG_API tg_value tg_det_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_det(...) tg_det_at(TG_HERE, __VA_ARGS__)

/* The sign of the determinant, and the logarithm of its magnitude. */
TG_API void tg_slogdet_at(tg_loc where, tg_graph *graph, tg_value input, tg_value out_results[2]);
#define tg_slogdet(...) tg_slogdet_at(TG_HERE, __VA_ARGS__)

/* The logarithm of the determinant of a positive definite matrix. */
TG_API tg_value tg_logdet_at(tg_loc where, tg_graph *graph, tg_value matrix);
#define tg_logdet(...) tg_logdet_at(TG_HERE, __VA_ARGS__)

/* An orthonormal and an upper triangular factor, by Householder reflections. */
TG_API void tg_qr_at(tg_loc where, tg_graph *graph, tg_value input, bool full_matrices, tg_value out_results[2]);
#define tg_qr(...) tg_qr_at(TG_HERE, __VA_ARGS__)

/* Ascending eigenvalues of Hermitian matrices, and eigenvectors as columns. Reads the lower triangle. */
TG_API void tg_eigh_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_value out_results[2]);
#define tg_eigh(...) tg_eigh_at(TG_HERE, __VA_ARGS__)

/* The eigenvalues of eigh. */
TG_API tg_value tg_eigvalsh_at(tg_loc where, tg_graph *graph, tg_value tensor);
#define tg_eigvalsh(...) tg_eigvalsh_at(TG_HERE, __VA_ARGS__)

/* Descending singular values s, and u and v such that the matrix is u * diag(s) * adjoint(v). */
TG_API void tg_svd_at(tg_loc where, tg_graph *graph, tg_value tensor, bool full_matrices, tg_value out_results[3]);
#define tg_svd(...) tg_svd_at(TG_HERE, __VA_ARGS__)

/* The pseudo-inverse, without the singular values up to `rcond` times the largest. */
TG_API tg_value tg_pinv_at(tg_loc where, tg_graph *graph, tg_value a, tg_value rcond);
#define tg_pinv(...) tg_pinv_at(TG_HERE, __VA_ARGS__)

/* The least-squares solution of least norm, by svd. */
TG_API tg_value tg_lstsq_at(tg_loc where, tg_graph *graph, tg_value matrix, tg_value rhs, double l2_regularizer);
#define tg_lstsq(...) tg_lstsq_at(TG_HERE, __VA_ARGS__)

/* How many singular values exceed `tol`, as i32. */
TG_API tg_value tg_matrix_rank_at(tg_loc where, tg_graph *graph, tg_value a, tg_value tol);
#define tg_matrix_rank(...) tg_matrix_rank_at(TG_HERE, __VA_ARGS__)

#endif
