{
  global: SE_InitPlugin; TF_InitKernel;
  local: *;
};
