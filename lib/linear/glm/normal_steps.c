#include "linear/glm/normal_steps.h"

#include "linear/glm/working_set.h"

sf_stepper *sf_normal_steps_create(const sf_glm *glm)
{
    return sf_working_set_create(glm);
}
