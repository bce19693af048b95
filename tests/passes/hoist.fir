// RUN: opt --passes hoist

extern fn @unshare(i64) -> i64 cold

// There is a store for the slow round, the first round and the fast loop, but only the first round looks at the count.
// CHECK: fn @fill
// CHECK-COUNT-3: store
// CHECK-COUNT-1: load count
// CHECK-COUNT-1: call @unshare
fn @fill(%first, %from, %n) -> i64 {
  entry:
    %one = const 1
    jump again(%first, %from)
  again(%array, %i):
    %more = lt %i, %n
    branch %more, check, done
  check:
    %count = load count [%array]
    %unique = eq %count, %one
    branch %unique, write(%array), shared
  shared: cold
    %copy = call @unshare(%array)
    jump write(%copy)
  write(%own):
    %element = add %own, %i
    store value [%element + 24], %i
    %next = add %i, %one
    jump again(%own, %next)
  done:
    return %array
}
