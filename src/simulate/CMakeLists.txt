tutti_module(simulate tutti_cost tutti_trigger)
