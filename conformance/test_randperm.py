from conformance.checks import conformance_test

test_randperm = conformance_test("randperm")
