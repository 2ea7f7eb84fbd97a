from conformance.checks import conformance_test

test_separateClassesIdx = conformance_test("separateClassesIdx")
