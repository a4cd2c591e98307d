"""`learner=fit`: estimates the settings of any model from the choices and ratings of people."""
