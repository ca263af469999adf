model_list:
  - model_name: live
    litellm_params: {model: hosted_vllm/live, api_base: os.environ/LLAMA, api_key: none}
general_settings: {master_key: sk-made-up-for-the-live-tests}
