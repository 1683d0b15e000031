#pragma once

#include "backend/contract.hpp"

namespace crosskern::detail {

backend::Driver driver_for(Backend backend);

}  // namespace crosskern::detail
