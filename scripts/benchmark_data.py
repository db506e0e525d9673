from moved import forward

forward("data", globals())
