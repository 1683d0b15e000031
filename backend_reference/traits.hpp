#pragma once

#include "backend/contract.hpp"

namespace crosskern::reference {

backend::Traits make_traits();

}  // namespace crosskern::reference
