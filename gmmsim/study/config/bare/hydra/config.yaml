# In place of Hydra's own settings, which do not apply here and are half the time of composing.
{}
