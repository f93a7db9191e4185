/* Built twice, as two libraries that call each other and have no DT_NEEDED entry for each other. */
int OTHER_FUNCTION(int depth);

int OWN_FUNCTION(int depth) { return depth == 0 ? 0 : OTHER_FUNCTION(depth - 1) + 1; }
