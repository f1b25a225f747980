// Only compiled, with INPUT set to each of these types in turn.
#include <framelock.hpp>

struct Padded {
    char buttons;
    int stick;
};

struct Owning {
    std::unique_ptr<int> buttons;
};

struct Huge {
    char bytes[FRAMELOCK_MAX_INPUT_SIZE + 1];
};

struct VouchedFor {
    float x, y;
};

template <>
struct framelock::HasNoPadding<VouchedFor> : std::true_type {};

template class framelock::Session<INPUT>;
