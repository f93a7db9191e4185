/* A plugin whose entry points are in one of its DT_NEEDED libraries. */
int CallFirstSibling(int depth);

int CallSiblings(void) { return CallFirstSibling(2); }
