"""The operators that keep PyTorch's own kernels."""

from __future__ import annotations

#: They move, select or describe data, and so round nothing. Views and their `_copy` forms need no entry.
MOVERS = frozenset(
    """
    empty empty_like empty_permuted empty_strided new_empty new_empty_strided zeros zeros_like new_zeros ones ones_like
    new_ones full full_like new_full scalar_tensor eye fill zero from_file _efficientzerotensor
    tril_indices triu_indices _new_zeros_with_same_feature_meta
    resize resize_as set as_strided t transpose squeeze unsqueeze detach clone
    _lazy_clone _to_copy copy lift _pin_memory _unsafe_view _reshape_copy unsafe_split unsafe_split_with_sizes
    cat stack _stack _chunk_cat block_diag repeat repeat_interleave flip roll rot90 tril triu diag_embed
    pixel_shuffle pixel_unshuffle channel_shuffle native_channel_shuffle im2col constant_pad_nd
    reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d replication_pad3d
    complex conj_physical _conj_physical _pack_padded_sequence _cudnn_rnn_flatten_weight
    index _unsafe_index index_select gather take embedding masked_select nonzero nonzero_static where
    index_fill masked_fill masked_scatter masked_scatter_backward slice_scatter select_scatter diagonal_scatter
    as_strided_scatter slice_backward select_backward diagonal_backward
    adaptive_max_pool2d adaptive_max_pool3d cummax cummin _cummax_helper _cummin_helper searchsorted bucketize isin
    equal _unique _unique2 unique_consecutive unique_dim unique_dim_consecutive
    _local_scalar_dense is_set_to is_same_size is_pinned is_coalesced dense_dim sparse_dim record_stream _print
    _has_same_storage_numel _assert_async _functional_assert_async _assert_scalar _functional_assert_scalar
    _assert_tensor_metadata _make_dep_token _linalg_check_errors sym_constrain_range sym_constrain_range_for_size
    _functional_sym_constrain_range _functional_sym_constrain_range_for_size _fused_sdp_choice
    _use_cudnn_ctc_loss _use_miopen_ctc_loss
    _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors sparse_coo_tensor sparse_compressed_tensor
    _to_sparse _to_sparse_csr _to_sparse_csc _coalesced _nnz _dimI _dimV copy_sparse_to_sparse
    _validate_compressed_sparse_indices _convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo
    """.split()  # noqa: SIM905
)

#: Their kernels only call other operators, the same ones on every device.
COMPOSITIONS = frozenset(
    """
    arange linspace rand rand_like randn randn_like randint randint_like randperm normal normal_functional
    index_put _unsafe_index_put put linear softmax log_softmax logcumsumexp allclose _is_all_true _is_any_true
    binary_cross_entropy_with_logits affine_grid_generator _trilinear conv_tbc cholesky_solve linalg_pinv
    bartlett_window blackman_window hamming_window hann_window fft_fftfreq fft_rfftfreq
    """.split()  # noqa: SIM905
)
