from moved import forward

forward("accuracy", globals())
