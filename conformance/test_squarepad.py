from conformance.checks import conformance_test

test_squarepad = conformance_test("squarepad")
