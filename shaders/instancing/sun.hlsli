#pragma once

static const float3 TO_SUN = float3(-0.8, 0.28, 0.53);
static const float3 SUNLIGHT = float3(1.3, 1.2, 1.1);
static const float3 STARLIGHT = float3(0.012, 0.016, 0.035);
