// Every public name that framelock.hpp added in 0.3.0. Later versions must compile this unchanged.
#include <framelock.hpp>

using namespace framelock;
using std::uint32_t;

template <class Expected, class... Given>
void gives(const Given &...) { static_assert((std::is_same_v<Expected, Given> && ...)); }

void calls(RawSession &it, uint32_t n) {
    gives<Result>(it.quick_play(), it.quick_play(n), it.search_rooms(), it.finish_match());
    gives<bool>(it.should_tick(n, n), it.wants_input(n));
    uint32_t age = 0;
    gives<Result>(it.input_age(n, n, age));
}

void questions(const RawSession &it) { gives<bool>(it.is_listing_pending(0)); }
