// Links only if crbm.h gives its functions C linkage.
#include "crbm.h"

int main() {
    crbm_rbm *rbm = nullptr;
    return crbm_create(&rbm, nullptr) != CRBM_ERROR_ARGUMENT;
}
