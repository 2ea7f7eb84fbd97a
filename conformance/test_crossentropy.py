from conformance.checks import conformance_test

test_crossentropy = conformance_test("crossentropy")
