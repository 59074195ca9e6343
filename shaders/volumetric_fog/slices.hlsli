// The volume's third axis runs along each ray, from 0 at the eye to 1. Near slices are thin, where detail shows most.
#pragma once

static const float REACH = 40;

float distance_at(float w)
{
    return REACH * w * w;
}

float w_at(float distance)
{
    return sqrt(distance / REACH);
}
