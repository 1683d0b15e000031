crosskern_add_test(conformance_test SOURCES data_test.cpp matching_test.cpp suite_test.cpp
                   LIBRARIES crosskern_conformance JPEG::JPEG)
