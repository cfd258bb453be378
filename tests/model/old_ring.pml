/* ring.pml with the head of formats 1 and 2. */
#define OLD_HEAD
#include "ring.pml"
