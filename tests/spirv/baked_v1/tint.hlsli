#pragma once

cbuffer Look : register(b2) { float4 tint; };
Texture2D spare : register(t1);
