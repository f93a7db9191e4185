#include "tenon/host/internal/observer.h"

constinit tenon::internal::Observer* tenon::internal::observer = nullptr;
