// The whole C++ API. The adapters, <tk/eigen.hpp>, <tk/dlpack.hpp> and <tk/c_api.h>, are included on their own.
#pragma once

#include <tk/version.h>
#include <tk/copy.hpp>
#include <tk/fill.hpp>
#include <tk/gather.hpp>
#include <tk/index_copy.hpp>
#include <tk/index_fill.hpp>
#include <tk/index_get.hpp>
#include <tk/index_put.hpp>
#include <tk/index_reduce.hpp>
#include <tk/index_select.hpp>
#include <tk/infer.hpp>
#include <tk/isa.hpp>
#include <tk/masked_fill.hpp>
#include <tk/masked_scatter.hpp>
#include <tk/plan.hpp>
#include <tk/prepared.hpp>
#include <tk/scatter.hpp>
#include <tk/scatter_arg_reduce.hpp>
#include <tk/scatter_nd.hpp>
#include <tk/scatter_reduce.hpp>
