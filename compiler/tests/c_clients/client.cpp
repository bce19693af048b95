#include <coroutine>
#include <iostream>

#include "library.h"

extern "C" void note(int64_t n) { std::cout << "[" << n << "] "; }

template <class T> struct Promise {
    T value;
};

// Takes at most `limit` values through the standard handle, and destroys the frame.
template <class T> void take(void *frame, int limit) {
    auto handle = std::coroutine_handle<Promise<T>>::from_address(frame);
    for (int i = 0; i < limit; i++) {
        handle.resume();
        if (handle.done()) {
            std::cout << "done ";
            break;
        }
        std::cout << handle.promise().value << ' ';
    }
    std::cout << "destroy ";
    handle.destroy();
    std::cout << '\n';
}

int main() {
    take<int64_t>(squares(4), 9);
    take<int64_t>(squares(4), 2);
    take<int64_t>(squares(4), 0);
    take<double>(halves(3, 5), 3);
    take<uint8_t>(letters(), 9);
}
