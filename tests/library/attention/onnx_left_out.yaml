# ONNX's node cases that the ops' contracts do not cover, by reason, without `test_attention_`.
TopK: {}
Attention:
  a mask tensor:
    - 23_boolmask_fullymasked_row_nan_robustness
    - 23_fullymasked_qk_matmul_output_mode3_zero
    - 24_fullymasked_qk_matmul_output_mode3_zero
    - 24_qk_matmul_output_mode3_softmax_precision
    - 3d_attn_mask
    - 3d_diff_heads_sizes_attn_mask
    - 3d_diff_heads_with_past_and_present
    - 3d_gqa_attn_mask
    - 3d_gqa_with_past_and_present
    - 3d_with_past_and_present
    - 3d_with_past_and_present_qk_matmul
    - 3d_with_past_and_present_qk_matmul_bias
    - 3d_with_past_and_present_qk_matmul_softcap
    - 3d_with_past_and_present_qk_matmul_softmax
    - 4d_attn_mask
    - 4d_attn_mask_3d
    - 4d_attn_mask_3d_causal
    - 4d_attn_mask_4d
    - 4d_attn_mask_4d_causal
    - 4d_attn_mask_bool
    - 4d_attn_mask_bool_4d
    - 4d_attn_mask_causal_bf16
    - 4d_causal_nonpad_attn_mask_composition
    - 4d_causal_padded_kv_bf16
    - 4d_diff_heads_mask4d_padded_kv
    - 4d_diff_heads_sizes_attn_mask
    - 4d_diff_heads_with_past_and_present
    - 4d_diff_heads_with_past_and_present_mask3d
    - 4d_diff_heads_with_past_and_present_mask4d
    - 4d_gqa_attn_mask
    - 4d_gqa_with_past_and_present
    - 4d_gqa_with_past_and_present_fp16
    - 4d_padded_kv_bf16
    - 4d_softcap_neginf_mask
    - 4d_softcap_neginf_mask_poison
    - 4d_with_past_and_present
    - 4d_with_past_and_present_qk_matmul
    - 4d_with_past_and_present_qk_matmul_bias
    - 4d_with_past_and_present_qk_matmul_bias_3d_mask
    - 4d_with_past_and_present_qk_matmul_bias_3d_mask_causal
    - 4d_with_past_and_present_qk_matmul_bias_4d_mask
    - 4d_with_past_and_present_qk_matmul_bias_4d_mask_causal
    - 4d_with_qk_matmul_bias
    - 4d_with_qk_matmul_softcap
    - 4d_with_qk_matmul_softmax
    - causal_boolmask_nan_robustness
    - local_window_ext_cache_float16_mask
    - local_window_ext_cache_rank2_mask
    - local_window_ext_cache_rank3_head_mask
    - local_window_ext_cache_rank4_batch_mask
    - local_window_gqa_rank4_mask
    - local_window_rank1_boolean_mask
  a soft cap:
    - 3d_diff_heads_sizes_softcap
    - 3d_gqa_softcap
    - 3d_softcap
    - 4d_diff_heads_sizes_softcap
    - 4d_gqa_softcap
    - 4d_softcap
  a window to the right:
    - bidirectional_window
  bfloat16:
    - 3d_causal_bf16
    - 4d_causal_bf16
  queries that have no key of their own:
    - 4d_causal_nonpad_negative_offset_structural_empty
    - local_window_with_past
