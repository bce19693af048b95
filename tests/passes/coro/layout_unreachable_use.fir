// RUN: opt --passes abi,layout
// Only a block that nothing reaches uses %lost after the suspend, so it gets no field.

// CHECK: size 8
// CHECK-COUNT-1: field
gen fn @probe(%kept, %lost) yields(i64) {
  entry:
    suspend start -> resume started, destroy gone
  started:
    suspend yield(%kept) -> resume done, destroy closed
  unreached:
    suspend yield(%lost) -> resume never, destroy nor
  done:
    return
  never:
    return
  gone:
    destroyed
  closed:
    destroyed
  nor:
    destroyed
}
