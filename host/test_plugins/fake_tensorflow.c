/* Something to link against under the name of one of TensorFlow's libraries. As there, the
 * symbols have versions. */
const char* TF_Version(void) { return "the wrong library"; }
void TFE_DeleteContext(void* context) { (void)context; }
