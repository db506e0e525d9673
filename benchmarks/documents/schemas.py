"""What is asked of each kind of document."""

import datetime

from pydantic import BaseModel, Field


class Item(BaseModel):
    description: str
    quantity: int
    unit_price: float


class Purchase(BaseModel):
    model_config = {"title": "Item"}

    description: str
    quantity: int | None
    price: float = Field(description="the total for its line")


class Invoice(BaseModel):
    seller: str | None = Field(description="Which company issued this invoice?")
    buyer: str | None = Field(description="Who is the customer that is billed?")
    invoice_number: str | None
    invoice_date: datetime.date | None
    due_date: datetime.date | None
    purchase_order_number: str | None
    tax: float | None = Field(description="What is the amount of tax?")
    total: float | None = Field(description="What is the total amount?")
    items: list[Item] = Field(description="What are the products or services?")


class Receipt(BaseModel):
    shop: str | None = Field(description="What is the name of the shop?")
    date: datetime.date | None
    cashier: str | None = Field(description="What is the name of the cashier?")
    tax: float | None = Field(description="What is the amount of tax?")
    total: float | None = Field(description="What is the total amount?")
    items: list[Purchase] = Field(description="What are the products or services?")


class Order(BaseModel):
    buyer: str | None = Field(description="Which company placed the order?")
    supplier: str | None = Field(description="Which company is the supplier?")
    order_number: str | None
    order_date: datetime.date | None
    delivery_date: datetime.date | None
    total: float | None = Field(description="What is the total amount?")
    items: list[Item] = Field(description="What are the products or services?")


class Letter(BaseModel):
    sender: str | None = Field(description="Which person wrote the letter?")
    recipient: str | None = Field(description="Which person is the letter addressed to?")
    date: datetime.date | None = Field(description="What is the date of the letter?")
    reference: str | None = Field(description="What is the reference number?")
    deadline: datetime.date | None
    amount: float | None = Field(description="What amount of money is mentioned?")


SCHEMAS: dict[str, type[BaseModel]] = {"invoice": Invoice, "receipt": Receipt, "order": Order, "letter": Letter}
